"""A source's credentials. They go to the origin of its location and nowhere else, and never into what we keep."""

import re
from urllib.parse import unquote, unquote_plus

from linkhealth.domain.masking import MASK, has_secret, mask
from linkhealth.domain.urls import pair_name, pair_value, pairs_of, with_pairs
from linkhealth.net.credentials import any_of, headers_of, may_send_credentials, secrets_in
from linkhealth.net.url import ParsedUrl
from linkhealth.records.raw import RawRecord
from linkhealth.records.url_fields import starts_like_url
from linkhealth.settings.sources import Source

_SHORTEST_TELLING = 8


class Credentials:
    def __init__(self, source: Source, location: ParsedUrl) -> None:
        self._home = location
        self._pairs = [pair for pair in pairs_of(location.url) if has_secret(f"?{pair}")]
        self._headers = headers_of(source, location.credentials)
        self._token = self._headers["Authorization"].removeprefix("Bearer ") if source.token else ""
        self._values = secrets_in(self._headers) | {value for pair in self._pairs for value in _readings(pair) if value}
        self._anywhere = re.compile(any_of(self._values))
        # A short secret, or one that is not the whole of a value, may be there by chance.
        telling = any_of(secret for secret in self._values if len(secret) >= _SHORTEST_TELLING)
        self._telling = re.compile(telling)
        self._as_value = re.compile(rf"""(?<=["'=\s])(?:{telling})(?![\w-])""")

    def __bool__(self) -> bool:
        return bool(self._headers or self._pairs)

    def send_token_bare(self) -> None:
        """Send the token without `Bearer`, as CKAN requires."""
        if self._token:
            self._headers["Authorization"] = self._token

    def go_to(self, url: ParsedUrl) -> bool:
        return may_send_credentials(self._home, url)

    def for_request(self, parsed: ParsedUrl) -> tuple[str, dict[str, str]]:
        """The URL to request, and the headers to send. A response may have copied our key into a link to anywhere."""
        url = self.taken_from(str(parsed))
        if not self.go_to(parsed):
            return url, {}
        if url == self.taken_from(self._home.url):  # a signature may depend on the order of the query
            return self._home.url, dict(self._headers)
        named = {pair_name(pair) for pair in pairs_of(url)}  # as by a link with a signature of its own
        ours = [pair for pair in self._pairs if pair_name(pair) not in named]
        return with_pairs(url, pairs_of(url) + ours) if ours else url, dict(self._headers)

    def taken_from(self, url: str) -> str:
        if not self._values:
            return url
        pairs = pairs_of(url)
        kept = [pair for pair in pairs if not self._is_echo(pair)]
        return url if kept == pairs else with_pairs(url, kept)

    def _is_echo(self, pair: str) -> bool:
        """Whether a parameter is our key, or holds it in JSON or in another URL."""
        readings = _readings(pair)
        is_key = not self._values.isdisjoint(readings) and has_secret(f"?{pair}")
        return is_key or any(map(self._as_value.search, readings))

    def take_from_record(self, record: RawRecord) -> None:
        """Servers copy a request's query into the links that they make."""
        if not self._values:
            return
        record.key, record.landing_page = self._cleaned(record.key), self._cleaned(record.landing_page)
        record.title, record.publisher = self._cleaned(record.title), self._cleaned(record.publisher)
        record.file = self.hidden_in_path(record.file)
        for link in record.links:
            link.url, link.raw_url, link.name = map(self._cleaned, (link.url, link.raw_url, link.name))

    def _cleaned(self, text: str) -> str:
        """A URL loses the parameters that hold a secret. In any other text, such as JSON, the secret is masked."""
        return self.taken_from(text) if starts_like_url(text) else self._as_value.sub(MASK, self.taken_from(text))

    def hidden_in_path(self, path: str) -> str:
        return self._telling.sub(MASK, path)

    def appear_in(self, text: str) -> bool:
        return bool(self._anywhere.search(text))

    def hidden_in(self, message: str) -> str:
        """Mask our secrets in a message, as a server's error may quote what we sent."""
        return mask(self._anywhere.sub(MASK, message))


def _readings(pair: str) -> set[str]:
    """The ways to decode a parameter's value. A key that was pasted in may mean its + as it is."""
    value = pair_value(pair)
    return {unquote(value), unquote_plus(value)}

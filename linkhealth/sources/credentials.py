"""A source's credentials. They go to the origin of its location and nowhere else, and never into what we keep."""

import json
import os
import re
from base64 import b64encode
from html import escape
from urllib.parse import quote_plus, unquote, unquote_plus

from pydantic import SecretStr

from linkhealth.domain.urls import MASK, has_secret, mask, pair_name, pair_value, pairs_of, with_pairs
from linkhealth.errors import InputError
from linkhealth.net.credentials import may_send_credentials
from linkhealth.net.url import ParsedUrl
from linkhealth.records.raw import RawRecord
from linkhealth.records.url_fields import starts_like_url
from linkhealth.settings.sources import Source

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SHORTEST_TELLING = 8
_SENDABLE = re.compile(r"[ -~]+")


class Credentials:
    def __init__(self, source: Source, location: ParsedUrl) -> None:
        self._home = location
        self._pairs = [pair for pair in pairs_of(location.url) if has_secret(f"?{pair}")]
        self._headers = {name.title(): _header(name, value) for name, value in source.headers.items()}
        self._token = _header("token", source.token) if source.token else ""
        sign_in = location.credentials
        if source.username:
            sign_in = f"{_revealed(source.username)}:{_revealed(source.password or SecretStr(''))}".encode()
        if self._token:
            self._headers["Authorization"] = f"Bearer {self._token}"
        elif sign_in:
            self._headers["Authorization"] = f"Basic {b64encode(sign_in).decode()}"
        user, _, password = (sign_in or b"").decode(errors="replace").partition(":")
        secrets = [password or user, *(value.split()[-1] for value in self._headers.values())]
        secrets += [value for pair in self._pairs for value in _readings(pair)]
        self._values = set(filter(None, secrets))
        longest_first = sorted(self._values, key=len, reverse=True)
        self._anywhere = re.compile("|".join(map(_any_spelling, longest_first)) or "(?!)")
        # A short secret, or one that is not the whole of a value, may be there by chance.
        telling = "|".join(_any_spelling(secret) for secret in longest_first if len(secret) >= _SHORTEST_TELLING)
        self._as_value = re.compile(rf"""(?<=["'=\s])(?:{telling or "(?!)"})(?![\w-])""")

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
        for link in record.links:
            link.url, link.raw_url, link.name = map(self._cleaned, (link.url, link.raw_url, link.name))

    def _cleaned(self, text: str) -> str:
        """A URL loses the parameters that hold a secret. In any other text, such as JSON, the secret is masked."""
        return self.taken_from(text) if starts_like_url(text) else self._as_value.sub(MASK, self.taken_from(text))

    def appear_in(self, text: str) -> bool:
        return bool(self._anywhere.search(text))

    def hidden_in(self, message: str) -> str:
        """Mask our secrets in a message, as a server's error may quote what we sent."""
        return mask(self._anywhere.sub(MASK, message))


def _any_spelling(secret: str) -> str:
    """A pattern for the secret with any of its characters escaped, as in a URL, in JSON or in XML."""

    def spellings(character: str) -> str:
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
        escapes = f"{percent}|\\\\u{ord(character):04x}|&#{ord(character)};|&#x{ord(character):x};"
        forms = {character, quote_plus(character), json.dumps(character)[1:-1], escape(character), "\\" + character}
        return f"(?:(?i:{escapes})|{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"

    return "".join(map(spellings, secret))


def _readings(pair: str) -> set[str]:
    """The ways to decode a parameter's value. A key that was pasted in may mean its + as it is."""
    value = pair_value(pair)
    return {unquote(value), unquote_plus(value)}


def _revealed(secret: SecretStr) -> str:
    """Expand `${NAME}` only when a secret is used, so that commands that harvest nothing need no secrets."""

    def value(found: re.Match[str]) -> str:
        if not (text := os.environ.get(found[1])):
            raise InputError(f"its credentials need the environment variable {found[1]}, which is not set")
        return text.rstrip("\r\n")

    return _VARIABLE.sub(value, secret.get_secret_value())


def _header(name: str, secret: SecretStr) -> str:
    if not _SENDABLE.fullmatch(text := _revealed(secret).strip()):
        raise InputError(f"its {name} should be one line of ASCII text")
    return text

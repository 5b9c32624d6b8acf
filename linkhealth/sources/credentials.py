"""A source's credentials. They go to the origin of its location and nowhere else, and never into what we keep."""

import os
import re
from base64 import b64encode
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from pydantic import SecretStr

from linkhealth.domain.urls import MASK, has_secret, mask, pair_name, pair_value, pairs_of, with_pairs
from linkhealth.errors import InputError
from linkhealth.net.credentials import may_send_credentials
from linkhealth.net.url import ParsedUrl
from linkhealth.records.raw import RawRecord
from linkhealth.settings.sources import Source

_VARIABLE = re.compile(r"\$\{(\w+)\}")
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
        forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe=""), quote_plus(secret))}
        self._secrets = sorted(forms, key=len, reverse=True)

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
        kept = [pair for pair in pairs if self._values.isdisjoint(_readings(pair)) or not has_secret(f"?{pair}")]
        return url if kept == pairs else with_pairs(url, kept)

    def take_from_record(self, record: RawRecord) -> None:
        """Servers copy a request's query into the links that they make."""
        record.key, record.landing_page = self.taken_from(record.key), self.taken_from(record.landing_page)
        for link in record.links:
            link.url, link.raw_url = self.taken_from(link.url), self.taken_from(link.raw_url)

    def hidden_in(self, message: str) -> str:
        """Mask our secrets in a message, as a server's error may quote what we sent."""
        for secret in self._secrets:
            message = message.replace(secret, MASK)
        return mask(message)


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

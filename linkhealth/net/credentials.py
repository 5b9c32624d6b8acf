"""Credentials: the headers that carry them, where they may be sent, and how they are kept out of what we store."""

import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from html import escape
from ipaddress import IPv4Network, IPv6Network
from urllib.parse import quote_plus

from pydantic import SecretStr

from linkhealth.domain.masking import MASK
from linkhealth.errors import InputError
from linkhealth.net.ssrf import literal_ip
from linkhealth.net.url import ParsedUrl
from linkhealth.settings.account import Account

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BASIC = re.compile(r"Basic ((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?)")
_SENDABLE = re.compile(r"[ -~]+")


def may_send_credentials(home: ParsedUrl, url: ParsedUrl) -> bool:
    """Credentials for `home` go only to its origin, or to the same host's upgrade from http to https."""
    is_upgrade = (home.scheme_port, url.scheme_port) == ("http:80", "https:443") and url.hostname == home.hostname
    return is_upgrade or url.origin == home.origin


class HostAccount:
    """The credentials of a `[[hosts]]` rule, for the links of one origin."""

    def __init__(self, account: Account, home: ParsedUrl, own_networks: Iterable[IPv4Network | IPv6Network]) -> None:
        self.was_sent = False
        self._home = home
        self._headers = headers_of(account)
        self._secrets = re.compile(any_of(secrets_in(self._headers)))
        address = literal_ip(home.hostname)
        self._is_internal = bool(address and any(address in network for network in own_networks))

    def headers_for(self, url: ParsedUrl) -> dict[str, str]:
        """A record chooses its link's scheme, so it must not be able to have the credentials sent in the clear."""
        if not (may_send_credentials(self._home, url) and (url.scheme == "https" or self._is_internal)):
            return {}
        self.was_sent = True
        return self._headers

    def hidden_in(self, text: str) -> str:
        return self._secrets.sub(MASK, text)


def headers_of(account: Account, sign_in: bytes | None = None) -> dict[str, str]:
    """`sign_in` is the user:password of a URL, which the account's own overrides."""
    headers = {name.title(): _header(name, value) for name, value in account.headers.items()}
    if account.username:
        sign_in = f"{_revealed(account.username)}:{_revealed(account.password or SecretStr(''))}".encode()
    if account.token:
        headers["Authorization"] = f"Bearer {_header('token', account.token)}"
    elif sign_in:
        headers["Authorization"] = f"Basic {b64encode(sign_in).decode()}"
    return headers


def secrets_in(headers: Mapping[str, str]) -> set[str]:
    secrets = {value.split()[-1] for value in headers.values()}
    if basic := _BASIC.fullmatch(headers.get("Authorization", "")):
        user, _, password = b64decode(basic[1]).decode(errors="replace").partition(":")
        secrets.add(password or user)
    return secrets - {""}


def any_of(secrets: Iterable[str]) -> str:
    """A pattern for any of the secrets, however it is escaped."""
    return "|".join(map(_any_spelling, sorted(secrets, key=len, reverse=True))) or "(?!)"


def _any_spelling(secret: str) -> str:
    """A pattern for the secret with any of its characters escaped, as in a URL, in JSON or in XML."""

    def spellings(character: str) -> str:
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
        escapes = f"{percent}|\\\\u{ord(character):04x}|&#{ord(character)};|&#x{ord(character):x};"
        forms = {character, quote_plus(character), json.dumps(character)[1:-1], escape(character), "\\" + character}
        return f"(?:(?i:{escapes})|{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"

    return "".join(map(spellings, secret))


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

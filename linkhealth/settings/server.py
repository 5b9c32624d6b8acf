"""The settings of the web server: the curator's pages, the API and the badges."""

import re
from ipaddress import IPv4Network, IPv6Network
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from linkhealth.settings.section import Days, Section


class Server(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
    token: SecretStr | None = None
    """Opens all that is not public. It needs 16 characters or more. One is generated if it is unset."""
    public_url: str | None = None
    """Where others reach the server, such as https://links.portal.example. Mail links to it."""
    trusted_proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    """The addresses of reverse proxies that sign curators in, and name them in `user_header`."""
    user_header: str | None = None
    """The header in which a trusted proxy names the curator, such as X-Forwarded-User."""
    checker_addresses: tuple[str, ...] = ()
    """The addresses that our requests come from, as hosts see them. The about page lists them."""
    hand_check_days: Days = 180
    """Days for which a check made by hand quiets an unverifiable link."""

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is not None and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            raise ValueError("should be ASCII letters, digits or punctuation, with no spaces, and not empty")
        return token

    @field_validator("public_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
            raise ValueError("should be an address with no path, such as https://links.portal.example")
        return url and url.rstrip("/")

    @model_validator(mode="after")
    def _proxy_is_whole(self) -> Self:
        if bool(self.trusted_proxies) != bool(self.user_header):
            raise ValueError("trusted_proxies and user_header should be set together")
        return self

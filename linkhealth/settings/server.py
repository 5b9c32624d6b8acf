"""The settings of the web server: the curator's pages, the API and the badges."""

import re
from ipaddress import IPv4Network, IPv6Network
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from linkhealth.settings.section import Days, Section


class Oidc(Section):
    issuer: str = Field(pattern=r"^(https://|http://(127\.[0-9.]+|localhost)(:|/|$))")
    """The OpenID provider, such as https://login.portal.example/realms/staff."""
    client_id: str = Field(min_length=1)
    """The id under which the provider knows the desk."""
    client_secret: SecretStr = Field(min_length=1)
    """The secret that goes with the id."""
    curators: tuple[str, ...] = Field(min_length=1)
    """Who may act: groups, email addresses, or whole domains as *@portal.example."""
    viewers: tuple[str, ...] = ()
    """Who may only look, in the same form."""
    groups_claim: str = "groups"
    """The claim that lists a person's groups."""
    scopes: str = "openid profile email"
    """The scopes to ask for. Some providers give groups only to a scope of that name."""


class Server(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
    token: SecretStr | None = None
    """Opens all that is not public. It needs 16 characters or more. One is generated if it is unset."""
    public_url: str | None = None
    """Where others reach the server, such as https://portal.example/linkhealth. Mail links to it."""
    trusted_proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    """The addresses of reverse proxies that sign curators in, and name them in `user_header`."""
    user_header: str | None = None
    """The header in which a trusted proxy names the curator, such as X-Forwarded-User."""
    oidc: Oidc | None = None
    """Sign-in by OpenID Connect, as a table of issuer, client_id, client_secret, curators and viewers."""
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
    def _base_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^/?#@\s]+(/[\w~-][\w.~-]*)*/?", url):
            raise ValueError("should be an address with no query, such as https://portal.example/linkhealth")
        if url and not urlsplit(url).path.isascii():
            raise ValueError("should have a path of ASCII letters, digits and hyphens")
        return url and url.rstrip("/")

    @property
    def path_prefix(self) -> str:
        """The path of `public_url`, with no slash at its end."""
        return urlsplit(self.public_url or "").path

    @model_validator(mode="after")
    def _proxy_is_whole(self) -> Self:
        if bool(self.trusted_proxies) != bool(self.user_header):
            raise ValueError("trusted_proxies and user_header should be set together")
        if self.oidc and not self.public_url:
            raise ValueError("oidc needs public_url, to which the provider sends people back")
        return self

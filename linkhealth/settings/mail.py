"""The settings of mail: its recipients and its server."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from ada_url import idna_to_ascii
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from linkhealth.domain.masking import has_secret
from linkhealth.domain.urls import host_of, is_loopback
from linkhealth.locale import gettext
from linkhealth.settings.section import Days, HostPattern, LocalPath, Section

_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"(?!.*=\?){_ATOM}(?:\.{_ATOM})*@[a-z0-9-]+(?:\.[a-z0-9-]+)*")  # =? would start an encoded word
_LONGEST_ADDRESS = 254


def clean_email(text: str | None) -> str | None:
    """The one address in `Name <a@b>`, `mailto:a@b` or `A@B`, in a form that is safe in any header; else None."""
    if not text or text.count("@") != 1 or "\0" in text or len(text) > 2 * _LONGEST_ADDRESS:
        return None
    named = re.fullmatch(r"[^<>]*<([^<>]*)>\s*", text)
    local, _, domain = (named[1] if named else text).strip().lower().removeprefix("mailto:").rpartition("@")
    address = f"{local}@{idna_to_ascii(domain.rstrip('.,;')).decode()}"
    return address if len(address) <= _LONGEST_ADDRESS and _ADDRESS.fullmatch(address) else None


def _one_address(text: str) -> str:
    if not (address := clean_email(text)):
        raise ValueError("should be one mail address, such as links@portal.example")
    return address


Language = Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$")]
EmailAddress = Annotated[str, AfterValidator(_one_address)]


class Custodian(Section):
    """Overrides the source's custodian for one publisher or host. The first that matches is used."""

    publisher: str | None = None
    """A publisher's name as the records have it, in any letter case."""
    host: HostPattern | None = None
    """The host of the links. With `publisher`, both must match."""
    address: EmailAddress
    """Who is told when those downloads and services break."""
    public_contact: str | None = None
    """Whom visitors can ask. Badges show it."""
    language: Language | None = None
    """The language of all mail to `address`. A rule with no publisher and no host sets only this."""

    @model_validator(mode="after")
    def _matches_something(self) -> Self:
        if not (self.publisher or self.host or self.language):
            raise ValueError("should name a publisher or a host")
        return self


@dataclass(frozen=True, slots=True)
class MailServer:
    host: str
    port: int
    tls_from_start: bool
    user: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Mail(Section):
    smtp_url: SecretStr
    """smtp://host:587 for STARTTLS, or smtps://host:465 for TLS. A login goes in front: smtp://user:password@host."""
    password: SecretStr | None = None
    """The password of the user in `smtp_url`, if you would rather not write it there."""
    oauth_token_url: str | None = None
    """Sign in as the user in `smtp_url` by OAuth 2, with a token from this endpoint, in place of a password."""
    oauth_client_id: str | None = None
    """The identifier of the application that you registered with the provider."""
    oauth_client_secret: SecretStr | None = None
    """That application's secret."""
    oauth_scope: str | None = None
    """The scope to ask for, such as `https://outlook.office365.com/.default`."""
    oauth_refresh_token: SecretStr | None = None
    """A user's refresh token. Without one, the application signs in by its client credentials."""
    starttls: bool = True
    """Turn it off for a relay of your own that has no valid certificate and needs no login."""
    ca_bundle: LocalPath | None = None
    """A PEM file of authorities to trust, besides the usual ones. The default is the crawl's."""
    timeout: PositiveFloat = 60
    """Seconds to wait for each answer of the mail server or the webhook."""
    sender: EmailAddress
    """The address that mail comes from."""
    sender_name: str | None = Field(None, pattern=r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]*$")
    """The name that mail comes from, such as your portal's. The default is “Link checker”, in the mail's language."""
    curators: EmailAddress | None = None
    """Gets the curators' digest, and custodians' replies."""
    webhook_url: SecretStr | None = None
    """Gets the events of the curators' digest, as JSON."""
    monthly_report: bool = False
    """Send the curators last month's report, at the first run of each month."""
    hold: bool = False
    """Keep custodians' digests until a curator releases them."""
    remind_after_days: Days = 14
    """Days without mail until a custodian is reminded."""
    max_messages: PositiveInt = 100
    """The most custodians that one run writes to. The others go first in the next."""
    links_in_body: PositiveInt = 30
    """A longer list is cut short, and attached whole."""
    page_days: Days = 30
    """Days for which a digest's link opens the custodian's page."""
    templates: LocalPath | None = None
    """A folder of templates that replace the built-in ones of the same name."""

    @property
    def from_name(self) -> str:
        return gettext("Link checker") if self.sender_name is None else self.sender_name

    @field_validator("smtp_url")
    @classmethod
    def _names_a_server(cls, url: SecretStr) -> SecretStr:
        _server_at(url.get_secret_value(), None)
        return url

    @field_validator("oauth_token_url")
    @classmethod
    def _is_encrypted(cls, url: str | None) -> str | None:
        host = host_of(url or "")
        if url and not (host and url.startswith(("https://", "http://") if is_loopback(host) else "https://")):
            raise ValueError("should be an address that starts with https://")
        return url

    @field_validator("webhook_url")
    @classmethod
    def _keeps_its_secrets(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None:
            url = secret.get_secret_value()
            if not re.match(r"https?://", url) or not host_of(url):
                raise ValueError("should be an address that starts with https://")
            if url.startswith("http:") and has_secret(url) and not is_loopback(host_of(url)):
                raise ValueError("holds a password or token, so it should start with https://")
        return secret

    @model_validator(mode="after")
    def _login_is_whole_and_private(self) -> Self:
        server = self.server
        if self.oauth_token_url:
            if not (server.user and self.oauth_client_id and (self.oauth_client_secret or self.oauth_refresh_token)):
                raise ValueError(
                    "OAuth needs a user in smtp_url, oauth_client_id, and oauth_client_secret or oauth_refresh_token"
                )
            if server.password:
                raise ValueError("give a password or oauth_token_url, not both")
        elif self.oauth_client_id or self.oauth_client_secret or self.oauth_refresh_token:
            raise ValueError("OAuth needs oauth_token_url")
        elif bool(server.user) != bool(server.password):
            raise ValueError("a login needs a user in smtp_url, and a password there or in password")
        if server.user and not (self.starttls or server.tls_from_start):
            raise ValueError("with starttls = false the password would travel in clear")
        return self

    @property
    def server(self) -> MailServer:
        return _server_at(self.smtp_url.get_secret_value(), self.password.get_secret_value() if self.password else None)

    @property
    def hosts(self) -> dict[str, str]:
        """The hosts that sending reaches, by the setting that names each."""
        urls = {"oauth_token_url": self.oauth_token_url}
        urls["webhook_url"] = self.webhook_url.get_secret_value() if self.webhook_url else None
        return {"mail.smtp_url": self.server.host} | {f"mail.{key}": host_of(url) for key, url in urls.items() if url}


def _server_at(url: str, password: str | None) -> MailServer:
    # The library's own errors may quote a piece of the password.
    wrong = ValueError(
        "should look like smtp://user:password@host:587, with any / ? # [ ] in the login percent-encoded"
    )
    try:
        parts = urlsplit(url.strip())
        port = parts.port or {"smtp": 25, "smtps": 465}.get(parts.scheme)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise wrong from None
    if parts.scheme not in ("smtp", "smtps") or not (host and port) or parts.path.strip("/"):
        raise wrong
    if parts.query or parts.fragment:
        raise wrong
    user, password = unquote(parts.username or ""), password or unquote(parts.password or "")
    return MailServer(host, port, parts.scheme == "smtps", user or None, password or None)

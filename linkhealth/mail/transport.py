"""Delivers messages to a mail server, and payloads to a webhook."""

import re
import smtplib
import ssl
from base64 import b64encode
from contextlib import suppress
from email.message import EmailMessage
from typing import Self

from linkhealth.domain.text import printable
from linkhealth.domain.urls import host_of, is_loopback
from linkhealth.errors import UsageError
from linkhealth.mail.oauth import TokenError, access_token
from linkhealth.settings import Settings
from linkhealth.settings.mail import Mail

_LOGIN_OR_TLS_NEEDED = 530
_LONGEST_ANSWER = 300


class NotSent(Exception):
    """One message was not sent, or may not have been. Other messages may still be sent."""

    def __init__(self, why: str, *, refused: bool = False, broke: bool = False, in_doubt: bool = False) -> None:
        super().__init__(why)
        self.refused = refused  # the server refused the message permanently
        self.broke = broke  # the connection was lost
        self.in_doubt = in_doubt  # the message may have arrived


class ServerUnusable(NotSent):
    """The mail server will accept no message at all."""


def trusted_authorities(settings: Settings, mail: Mail) -> ssl.SSLContext:
    import httpx  # slow to import, and a dry run needs none

    context = httpx.create_ssl_context()
    context.load_default_certs()
    if bundle := mail.ca_bundle or settings.crawl.ca_bundle:
        try:
            context.load_verify_locations(bundle)
        except OSError:
            raise UsageError(f"ca_bundle: {bundle} is not a PEM file of certificates that can be read.") from None
    return context


class Smtp:
    """One SMTP connection, opened when it is first needed and again whenever it is lost."""

    def __init__(self, mail: Mail, tls: ssl.SSLContext) -> None:
        self._mail, self._server, self._tls = mail, mail.server, tls
        self._client: smtplib.SMTP | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._client and not error:
            with suppress(OSError):
                self._client.quit()
        self._hang_up()

    def send(self, message: EmailMessage, recipient: str) -> None:
        """Send the message, or raise NotSent if the server has not accepted it."""
        content = message.as_bytes()
        client = self._begin()
        in_doubt = False
        said: str | bytes
        try:
            code, said = client.rcpt(recipient)
            if code in (250, 251):
                in_doubt = True
                code, said = client.data(content)
                if code == 250:
                    return
        except smtplib.SMTPDataError as error:
            code, said = error.smtp_code, error.smtp_error
        except OSError as error:
            self._hang_up()
            raise NotSent(f"the connection broke ({self._cause(error)})", broke=True, in_doubt=in_doubt) from None
        with suppress(OSError):  # a lost connection is noticed with the next message
            client.rset()
        if code == _LOGIN_OR_TLS_NEEDED:
            raise self._unusable(self._answer(code, said))
        raise NotSent(self._answer(code, said), refused=500 <= code < 600, in_doubt=in_doubt and code < 400)

    def _begin(self) -> smtplib.SMTP:
        """A connection on which the server has accepted our sender."""
        if self._client:
            with suppress(OSError):  # servers limit how long a connection lasts, and how much it carries
                if self._client.mail(self._mail.sender)[0] == 250:
                    return self._client
            self._hang_up()
        try:
            client = self._connect()
            code, said = client.mail(self._mail.sender)
        except OSError as error:
            raise self._unusable(self._cause(error)) from None
        if code != 250:
            raise self._unusable(self._answer(code, said))
        return client

    def _connect(self) -> smtplib.SMTP:
        mail, server = self._mail, self._server
        our_name = mail.sender.partition("@")[2]
        if server.tls_from_start:
            client: smtplib.SMTP = smtplib.SMTP_SSL(
                server.host, server.port, our_name, timeout=mail.timeout, context=self._tls
            )
        else:
            client = smtplib.SMTP(server.host, server.port, our_name, timeout=mail.timeout)
        self._client = client
        client.ehlo_or_helo_if_needed()
        if mail.starttls and not server.tls_from_start:
            if client.has_extn("starttls"):
                client.starttls(context=self._tls)
                client.ehlo_or_helo_if_needed()
            elif server.user:
                raise self._unusable("it offers no STARTTLS, and the password must not travel in clear")
            elif not is_loopback(server.host):
                raise self._unusable("it offers no STARTTLS; if it is a relay of your own, set starttls = false")
        if server.user and mail.oauth_token_url:
            try:
                _log_in_with_token(client, server.user, access_token(mail, self._tls))
            except TokenError as error:
                raise self._unusable(f"its token endpoint {error}") from None
        elif server.user and server.password:
            _log_in(client, server.user, server.password)
        return client

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def _unusable(self, why: str) -> ServerUnusable:
        self._hang_up()
        return ServerUnusable(f"The mail server {self._server} cannot be used: {why}")

    def _cause(self, error: OSError) -> str:
        if isinstance(error, smtplib.SMTPAuthenticationError):
            return f"it rejects the login ({error.smtp_code})"  # the server's reply might quote the password
        if isinstance(error, smtplib.SMTPResponseException):
            return self._answer(error.smtp_code, error.smtp_error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
        return (error.strerror or str(error)).rstrip(".")

    @staticmethod
    def _answer(code: int, said: str | bytes) -> str:
        text = said.decode(errors="replace") if isinstance(said, bytes) else said
        return printable(f"{code} {text}")[:_LONGEST_ANSWER].rstrip(". ")


def _log_in(client: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        client.login(user, password)
        return
    # RFC 4616 allows UTF-8, which smtplib cannot send.
    code, said = client.docmd("AUTH", "PLAIN " + b64encode(f"\0{user}\0{password}".encode()).decode())
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, said)


def _log_in_with_token(client: smtplib.SMTP, user: str, token: str) -> None:
    code, said = client.docmd("AUTH", "XOAUTH2 " + b64encode(f"user={user}\1auth=Bearer {token}\1\1".encode()).decode())
    if code == 334:  # Google describes a failure in a challenge, and waits for an empty line
        code, said = client.docmd("")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, said)


def post(mail: Mail, tls: ssl.SSLContext, payload: object, message_id: str) -> None:
    """Post the payload to the webhook. No error names the webhook's URL, which for many services is a secret."""
    import httpx

    assert mail.webhook_url
    url = mail.webhook_url.get_secret_value()
    headers = {"Idempotency-Key": re.sub(r"[<>]|@.*", "", message_id)}
    try:
        with (
            httpx.Client(verify=tls, timeout=mail.timeout, trust_env=not is_loopback(host_of(url))) as client,
            client.stream("POST", url, json=payload, headers=headers) as response,
        ):
            if not response.is_success:
                raise NotSent(f"it answers {response.status_code}", in_doubt=response.is_server_error)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL)
        raise NotSent(f"it cannot be reached ({type(error).__name__})", in_doubt=connected) from None

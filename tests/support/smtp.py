"""A real mail server on loopback, which can be down, refuse, stall and ask for a login."""

import asyncio
import base64
import email
import email.policy
import ssl

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.programs import free_port


class MailServer:
    def __init__(self):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.inbox = []  # each message has `recipients` from its envelope, and `raw`
        self.logins = []  # user, password, and whether the connection was encrypted
        self.refuses = {}  # by address: the answer to RCPT
        self.rejects = {}  # by address: the answer to the message itself
        self.hangs_up_on = set()  # these addresses' messages are kept, but never acknowledged
        self.per_connection = None  # how many messages a connection may carry
        self.on_message = lambda: None  # runs in a thread, after a message is kept and before it is acknowledged
        self.bearer = None  # the user and access token that XOAUTH2 accepts
        self._controller = None

    def start(self, login=None, **options):
        """`tls_context` offers STARTTLS, and `ssl_context` speaks TLS from the start."""

        def authenticator(server, session, envelope, mechanism, given):
            offered = (given.login.decode(), given.password.decode())
            self.logins.append((*offered, bool(server.transport.get_extra_info("ssl_object"))))
            return AuthResult(success=offered == login, handled=False)

        if login:
            options |= {"authenticator": authenticator, "auth_require_tls": False}
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail.test", ready_timeout=30, **options
        )
        self._controller.start()
        return self

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    def take(self):
        """The messages that have come since the last call."""
        taken, self.inbox[:] = list(self.inbox), []
        return taken

    async def auth_XOAUTH2(self, server, arguments):
        expected = "user={}\1auth=Bearer {}\1\1".format(*self.bearer or ("", ""))
        if base64.b64decode(arguments[1]).decode() == expected:
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        session.carried = getattr(session, "carried", 0) + 1
        if self.per_connection and session.carried > self.per_connection:
            return "421 4.7.0 Too many messages on this connection"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuses:
            return self.refuses[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if envelope.rcpt_tos[0] in self.rejects:
            return self.rejects[envelope.rcpt_tos[0]]
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients, message.raw = envelope.rcpt_tos, envelope.content
        self.inbox.append(message)
        await asyncio.to_thread(self.on_message)
        if envelope.rcpt_tos[0] in self.hangs_up_on:
            server.transport.abort()
        return "250 OK"


def certified(folder, name="127.0.0.1"):
    """A server's TLS context, and the path of the authority that vouches for it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    return context, folder / "authority.pem"


def text_of(message):
    return message.get_body(("plain",)).get_content()


def html_of(message):
    return message.get_body(("html",)).get_content()

"""Turns the errors of sockets, TLS and httpcore2 into reasons, in this one place."""

import errno
import ssl
from collections.abc import Iterator

import httpcore2

from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, LocalNetworkError, ProxyForbids

NETWORK_ERRORS = (OSError, httpcore2.ProtocolError, httpcore2.ProxyError)  # our own sockets raise plain OSErrors

_OUR_ERRNOS = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}
# OpenSSL's X509_V_ERR codes: not yet valid, expired, self-signed, revoked, and for another name or address.
_REJECTED_BY_BROWSERS = {9, 10, 18, 23, 62, 64}
# The port speaks no TLS, or has no certificate for this name.
_NO_TLS_HERE = ("WRONG_VERSION_NUMBER", "RECORD_LAYER", "PACKET_LENGTH", "UNRECOGNIZED_NAME", "ALERT_INTERNAL_ERROR")
_HUNG_UP = ("disconnected", "closed connection")


def translate(error: Exception) -> CheckError | LocalNetworkError:
    if isinstance(error, TimeoutError):
        return CheckError(Reason.TIMEOUT)
    if isinstance(error, httpcore2.ProxyError):
        return proxy_refusal(str(error))
    if isinstance(error, httpcore2.ProtocolError):
        said = str(error)
        if "buffer too long" in said:
            return CheckError(Reason.TOO_LARGE, message("headers_too_large"))
        return CheckError(
            Reason.CONNECTION if any(words in said for words in _HUNG_UP) else Reason.BAD_RESPONSE, said[:200]
        )
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError | ssl.SSLWantReadError):
            return _tls(cause)
        if isinstance(cause, ConnectionRefusedError):
            return CheckError(Reason.REFUSED)
        if isinstance(cause, OSError) and cause.errno in _OUR_ERRNOS:
            return LocalNetworkError(f"this machine cannot open connections ({cause.strerror})")
    return CheckError(Reason.CONNECTION, str(causes[-1])[:200])


def proxy_refusal(status_line: str) -> CheckError | LocalNetworkError:
    """A proxy's 5xx says that it could not reach the host. Anything else says that it will not serve us."""
    if status_line.startswith(("500", "502", "503", "504")):
        return CheckError(Reason.CONNECTION, message("proxy_cannot_reach", status=status_line[:100]))
    kind = ProxyForbids if status_line.startswith("403") else LocalNetworkError
    return kind(f"the proxy refuses us ({status_line[:100].strip()})")


def _tls(error: ssl.SSLError) -> CheckError:
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = Reason.TLS if error.verify_code in _REJECTED_BY_BROWSERS else Reason.TLS_CHAIN
        return CheckError(reason, error.verify_message)
    said = error.reason or ""
    if "CERTIFICATE_REQUIRED" in said:
        return CheckError(Reason.NEEDS_LOGIN, message("client_certificate"))
    return CheckError(Reason.TLS if any(sign in said for sign in _NO_TLS_HERE) else Reason.TLS_CHAIN, said)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__

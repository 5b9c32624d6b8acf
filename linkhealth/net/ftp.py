"""Asks an FTP server, anonymously, whether a file or folder exists, or what a folder holds. No file is transferred."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import aioftp
import httpx

from linkhealth.detect import phrases
from linkhealth.detect.listings import MOST_BYTES, Entry
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.error_mapping import translate
from linkhealth.net.errors import CheckError
from linkhealth.net.request import options_of, url_of
from linkhealth.net.response import FTP_LISTING, Response
from linkhealth.net.sockets import connect_to_any
from linkhealth.net.ssrf import SsrfGuard

_MOST_LINES = 2000
_ANY_CODE = ("2xx", "3xx", "4xx", "5xx")
_NOT_IMPLEMENTED = ("500", "502", "504")


class _Client(aioftp.Client):
    lines = 0

    async def parse_line(self) -> tuple[aioftp.Code, str]:
        self.lines += 1
        if self.lines > _MOST_LINES:
            raise CheckError(Reason.TOO_LARGE, message("ftp_endless_reply"))
        return await super().parse_line()


async def look_up(
    request: httpx.Request, guard: SsrfGuard, timeout: float, password: str, on_response: Callable[[], None]
) -> Response:
    """Success is returned as a bodiless 200, so that probes need not know of FTP."""
    url = url_of(request)
    path = unquote(url.path.partition(";type=")[0], "latin-1").removeprefix("/")  # keeps the path's bytes
    if "\r" in path or "\n" in path:
        raise CheckError(Reason.MALFORMED_URL, message("ftp_line_break"))
    if url.credentials and url.credentials.partition(b":")[0] not in (b"anonymous", b"ftp"):
        raise CheckError(Reason.NEEDS_LOGIN, message("ftp_account"))
    # A data connection goes to the server that passed the SSRF guard, whatever address its reply names.
    client = _Client(encoding="latin-1", trust_server_pasv_ipv4_address=False)
    response = Response(request, 200)
    try:
        async with asyncio.timeout(timeout):
            await connect_to_any(guard, url.hostname, url.port, timeout, client.connect)
            on_response()
            await _log_in(client, password)
            if options_of(request).accept == FTP_LISTING:
                response.entries, response.is_whole = await _list(client, path), True
            elif path and (size := await _find(client, path)):
                response.headers["content-length"] = size
            await client.command("QUIT")
    except aioftp.StatusCodeError as error:
        on_response()
        raise _refusal(error.received_codes[-1], " ".join(error.info)) from None
    except ValueError:
        raise CheckError(Reason.BAD_RESPONSE, message("not_ftp")) from None
    except OSError as error:
        raise translate(error) from None
    finally:
        client.close()
    return response


async def _log_in(client: _Client, password: str) -> None:
    try:
        await client.login("anonymous", password)
    except aioftp.StatusCodeError as error:
        refusal = _refusal(error.received_codes[-1], " ".join(error.info))
        # No file has been named yet. A server that insists on TLS may say so with a 550.
        raise (
            CheckError(Reason.NEEDS_LOGIN, refusal.detail) if refusal.reason is Reason.NOT_FOUND else refusal
        ) from None


async def _find(client: _Client, path: str) -> str | None:
    """Raises unless the file or folder exists. Returns a file's size, if the server gives it."""
    await client.command("TYPE I", "2xx")  # servers refuse SIZE in ASCII mode
    code, said = await client.command(f"SIZE {path}", _ANY_CODE)
    if code == "213" and said[0].strip() != "0":
        return said[0].strip()
    if (await client.command(f"CWD {path}", _ANY_CODE))[0].matches("2xx"):
        return None
    if code == "213":
        raise CheckError(Reason.EMPTY)
    if code in _NOT_IMPLEMENTED:
        code, said = await client.command(f"MDTM {path}", _ANY_CODE)
    if code != "213":
        raise _refusal(code, " ".join(said))
    return None


async def _list(client: _Client, path: str) -> list[Entry]:
    if path:
        await client.command(f"CWD {path}", "2xx")
    parse: Callable[[bytes], tuple[PurePosixPath, Mapping[str, Any]]]
    try:
        stream, parse = await client.get_stream("MLSD", "1xx"), client.parse_mlsx_line
    except aioftp.StatusCodeError as error:  # vsftpd and IIS have no MLSD
        if not error.received_codes[-1].matches("50x"):
            raise
        stream, parse = await client.get_stream("LIST", "1xx"), client.parse_list_line
    entries, size = [], 0
    async with stream:
        async for line in stream.iter_by_line():
            if (size := size + len(line)) > MOST_BYTES:
                raise CheckError(Reason.TOO_LARGE, message("ftp_endless_reply"))
            with suppress(ValueError, KeyError):  # such as the line that gives the total
                name, facts = parse(line)
                if facts["type"] in ("file", "dir") and name.name.strip("."):
                    entries.append(_entry(name.name, facts))
    return entries


def _entry(name: str, facts: Mapping[str, Any]) -> Entry:
    # LIST drops the time of day once a file is half a year old, which must not look like a change.
    day = datetime.strptime(facts["modify"][:8], "%Y%m%d").replace(tzinfo=UTC) if "modify" in facts else None
    size = int(facts["size"]) if facts["type"] == "file" and "size" in facts else None
    return Entry(name.encode("latin-1").decode(errors="replace"), facts["type"] == "dir", size, size is not None, day)


def _refusal(code: str, said: str) -> CheckError:
    if code.startswith("4") or phrases.BAD_MOMENT.found_in(said) or phrases.TOO_FAST.found_in(said):
        reason = Reason.UNAVAILABLE
    elif code.startswith(("33", "53")):
        reason = Reason.NEEDS_LOGIN
    elif code in ("550", "553"):
        reason = Reason.BLOCKED if "denied" in said.lower() or "privileges" in said.lower() else Reason.NOT_FOUND
    else:
        reason = Reason.BAD_RESPONSE
    return CheckError(reason, message("ftp_reply", code=code, text=" ".join(said.split())[:200]))

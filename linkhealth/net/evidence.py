"""What a curator is shown of a request and its response."""

import shlex

import httpx

from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, options_of, url_of
from linkhealth.net.response import Response

_EXCERPT = 200


def curl_command(request: httpx.Request, network: Network) -> str:
    """A command that repeats the request. Like the request, it downloads no whole file."""
    url, options = url_of(request), options_of(request)
    if url.scheme == "ftp":
        return shlex.join(["curl", "-gI", str(url)])
    words = ["curl", "-gLsS", "-b", "", "-m", f"{network.settings.crawl.timeout * options.patience:g}"]
    words += ["-A", network.user_agent]
    if options.accept != "*/*":
        words += ["-H", f"Accept: {options.accept}"]
    if url.credentials:
        words += ["-u", "USER:PASSWORD"]
    if request.method == "HEAD":
        words += ["-I"]
    elif options.limit > FIRST_BYTES and not options.ranged:
        words += ["-i", "--compressed"]
    else:
        words += ["-r", options.byte_range] if options.ranged else []
        words += ["--max-filesize", "1M", "-D", "-", "-o", "/dev/null"]
    return shlex.join([*words, str(url)])


def excerpt(response: Response) -> str:
    if response.is_html:
        return ": ".join(filter(None, [response.page.title, response.page.text]))[:_EXCERPT]
    if response.status_code == 206 and options_of(response.request).from_end and not response.is_whole:
        return ""
    head = response.content[: 2 * _EXCERPT]
    if b"\0" in head or head[:1] in b"\x89\xff" or head.startswith(b"%PDF"):
        return repr(head[:12])[2:-1]
    return " ".join(head.decode(errors="replace").split())[:_EXCERPT]

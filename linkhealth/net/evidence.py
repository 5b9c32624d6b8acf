"""What a curator is shown of a request."""

import shlex

import httpx

from linkhealth.net.network import Network
from linkhealth.net.request import FIRST_BYTES, options_of, url_of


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

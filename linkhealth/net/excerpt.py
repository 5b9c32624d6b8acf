"""What a curator is shown of a response."""

from linkhealth.net.request import options_of
from linkhealth.net.response import Response

_EXCERPT = 200


def excerpt(response: Response) -> str:
    if response.is_html:
        return ": ".join(filter(None, [response.page.title, response.page.text]))[:_EXCERPT]
    if response.status_code == 206 and options_of(response.request).from_end and not response.is_whole:
        return ""
    head = response.content[: 2 * _EXCERPT]
    if b"\0" in head or head[:1] in b"\x89\xff" or head.startswith(b"%PDF"):
        return repr(head[:12])[2:-1]
    return " ".join(head.decode(errors="replace").split())[:_EXCERPT]

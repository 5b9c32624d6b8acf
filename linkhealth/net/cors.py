"""Learns, from the requests that a check makes anyway, whether a service lets other sites' scripts read it."""

from linkhealth.net.response import Response


class CorsCheck:
    """Many servers send their CORS header only when a request names its origin, so the requests do."""

    def __init__(self, public_url: str | None) -> None:
        origin = "/".join((public_url or "https://linkhealth.invalid").split("/")[:3])
        self.headers = {"Origin": origin}
        self.is_allowed = False

    def is_refused(self, response: Response) -> bool:
        """Note a response. If it may be a refusal of the origin, the request is to be repeated without one."""
        self.is_allowed |= "access-control-allow-origin" in response.headers
        if response.status_code != 403 or not self.headers:
            return False
        self.headers = {}
        return True

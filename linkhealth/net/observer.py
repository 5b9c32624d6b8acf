"""How the network tells its owner what it learns, and asks what earlier runs learnt."""

from linkhealth.domain.verdicts import Exchange
from linkhealth.net.url import ParsedUrl


class Observer:
    """The default observer remembers nothing and shares no host. A crawl's observer uses the store."""

    def answered(self, url: ParsedUrl, begun: float) -> None:
        """A request that was begun at this time.monotonic() has got a response."""

    def exchanged(self, url: ParsedUrl, exchange: Exchange) -> None:
        """A request has ended, in any way."""

    def read_robots(self, url: ParsedUrl, text: str) -> None:
        """The origin's robots.txt has been read. The text is empty if the origin has none."""

    async def last_robots(self, url: ParsedUrl) -> str:
        return ""

    async def control_names(self, failing: str) -> list[str]:
        """Names with which to test the resolver while this one fails. One with a final dot need not exist."""
        return []

    async def may_send(self, host: str) -> bool:
        """Wait until requests may be sent. Returns whether that was so at once."""
        return True

    def paused(self, host: str, seconds: float) -> None:
        """The host has asked for a pause that is too long to wait for."""

    def sharers(self, host: str) -> int:
        """How many processes may be sending to this host, and so share its rate limit."""
        return 1

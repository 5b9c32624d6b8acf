"""What a robots.txt allows us."""

import re
from enum import Enum, auto

from protego import Protego

from linkhealth.net.url import ParsedUrl

AGENT = "linkhealth"
MOST_BYTES = 512_000  # RFC 9309 asks crawlers to read at least 500 KiB

_LONGEST_DELAY_SECONDS = 24 * 3600
_AGENT_LINE = re.compile(r"\s*user[- ]?agent\s*:\s*(\*|[a-z_-]*)", re.I)  # by RFC 9309, a version is no part of it
_RULE_LINE = re.compile(r"\s*(?!#|site-?map|host)\S", re.I)


class RobotsPolicy(Enum):
    """Which rules apply to a request."""

    ALL = auto()
    NAMING_US = auto()  # only rules that name us, as services are published for programs
    ONLY_DELAY = auto()  # only Crawl-delay, for the API of a configured source
    NONE = auto()  # no rules, for robots.txt itself


class Robots:
    def __init__(self, text: str) -> None:
        self.text = text
        ours = _rules_for(AGENT, text)
        self._names_us = ours is not None
        rules = _rules_for("*", text) if ours is None else ours
        self._rules = Protego.parse("\n".join(["User-agent: *", *rules])) if rules else None

    @property
    def crawl_delay(self) -> float:
        asked = (self._rules and self._rules.crawl_delay(AGENT)) or 0
        return min(asked, _LONGEST_DELAY_SECONDS) if asked > 0 else 0

    def allows(self, url: ParsedUrl, robots_policy: RobotsPolicy) -> bool:
        applies = robots_policy is RobotsPolicy.ALL or (robots_policy is RobotsPolicy.NAMING_US and self._names_us)
        return not (applies and self._rules) or self._rules.can_fetch(str(url), AGENT)


def _rules_for(agent: str, text: str) -> list[str] | None:
    """The lines of the groups that name the agent; None if none does. Protego would keep a copy for every agent."""
    rules: list[str] | None = None
    is_named = in_rules = False
    for line in text.splitlines():
        if named := _AGENT_LINE.match(line):
            is_named, in_rules = (is_named and not in_rules) or named[1].lower() == agent, False
            rules = [] if is_named and rules is None else rules
        elif _RULE_LINE.match(line):
            in_rules = True
            if is_named and rules is not None:
                rules.append(line)
    return rules

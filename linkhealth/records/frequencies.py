"""Reads how often a record says that its data is updated."""

import re
from functools import lru_cache

# The words of ISO 19115, FGDC, Dublin Core's and the EU's lists. Where they disagree, the longer period is taken.
_DAYS = {
    word: days
    for days, words in {
        1: "continual continually continuous continuously cont updatecont realtime hourly daily daily2",
        4: "semiweekly weekly2 weekly3 threetimesaweek",
        7: "weekly",
        16: "fortnightly biweekly semimonthly monthly2 monthly3 threetimesamonth",
        31: "monthly",
        62: "bimonthly",
        92: "quarterly",
        122: "annual3 threetimesayear",
        183: "biannual biannually semiannual semiannually annual2",
        366: "annual annually yearly",
        731: "biennial biennially",
        1096: "triennial",
        1461: "quadrennial",
        1827: "quinquennial",
        3653: "decennial",
    }.items()
    for word in words.split()
}
_UNITS = {"Y": 365.25, "M": 30.5, "W": 7, "D": 1}
_DURATION = re.compile(r"P((?:\d{1,4}(?:\.\d{1,3})?[YMWD]){0,4})(T[\d.HMS]+)?")  # ISO 8601, as DCAT-US has it


@lru_cache(256)
def update_days(frequency: str) -> int | None:
    """The days between updates, from a word, a URI or a duration. None if they are irregular or unknown."""
    term = re.split("[/#]", frequency.strip().rstrip("/"))[-1]
    if (duration := _DURATION.fullmatch(term)) and any(duration.groups()):
        return max(1, round(sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([\d.]+)(\D)", duration[1]))))
    return _DAYS.get(re.sub(r"[\W_]", "", term.lower()))

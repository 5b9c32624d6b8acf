"""Keeps other people's text harmless where it is shown."""

import re

from linkhealth.domain.urls import mask

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def printable(text: str) -> str:
    """One line, with no secrets and nothing that a terminal would obey."""
    return _CONTROLS.sub(" ", mask(text))


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")):
        return "'" + value
    return value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")

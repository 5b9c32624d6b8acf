"""Keeps other people's text harmless where it is shown."""

import re
from string import Formatter

from linkhealth.domain.masking import mask
from linkhealth.domain.messages import TEMPLATES, Message, Text
from linkhealth.locale import gettext, localised, translations

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_CONTROLS_BUT_LAYOUT = re.compile(r"(?:[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n))+")


def printable(text: str) -> str:
    """One line, with no secrets and nothing that a terminal would obey."""
    return _CONTROLS.sub(" ", mask(text))


def spreadsheet_cell(value: object) -> object:
    """A CSV cell that no spreadsheet runs as a formula, and no terminal obeys. Tabs and line breaks stay."""
    if not isinstance(value, str):
        return value
    text = value if value.isprintable() else _CONTROLS_BUT_LAYOUT.sub(" ", value)
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text


class _LocalFormatter(Formatter):
    """Writes a message's `{size:,}` with the current language's separators."""

    def format_field(self, value: object, format_spec: str) -> str:
        return str(localised(value)) if format_spec == "," and isinstance(value, int) else format(value, format_spec)


def translated(text: Text) -> str:
    """A stored message, or a sentence from one of our tables, in the current language. Other text stays as it is."""
    english = str(text)  # wording a message also loads the probe that declares its code
    if not isinstance(text, Message):
        return english and translations().gettext(english)
    params = {name: translated(value) if isinstance(value, Message) else value for name, value in text.params}
    try:
        return _LocalFormatter().vformat(translations().gettext(TEMPLATES[text.code]), (), params)
    except (KeyError, ValueError):
        return english


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def percent(share: float | None) -> str:
    """A percentage is rounded down, so that 100% means all."""
    return "–" if share is None else gettext("%(number)s%%", number=int(share * 1000 + 1e-9) / 10)

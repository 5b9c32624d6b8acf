"""Translates sentences, numbers and dates. Each language is one gettext file in this folder, such as `de.po`.

The language belongs to the current request or message, and is English outside `use_language`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

ENGLISH = "en"
FOLDER = Path(__file__).parent

current_language = ContextVar("language", default=ENGLISH)


@cache
def languages() -> dict[str, str]:
    """The name of each language's file, by its tag in lower case: `pt_BR` by `pt-br`."""
    return {_folded(name): name for name in (ENGLISH, *sorted(path.stem for path in FOLDER.glob("*.po")))}


def best_language(*wanted: str | None) -> str:
    """The first of these language tags that has a translation. `de-CH` falls back on `de`."""
    for tag in map(_folded, filter(None, wanted)):
        if found := languages().get(tag) or languages().get(tag.partition("-")[0]):
            return found
    return ENGLISH


def language_tag() -> str:
    """The current language, as HTML and mail headers name it."""
    return current_language.get().replace("_", "-")


@contextmanager
def use_language(*wanted: str | None) -> Iterator[None]:
    token = current_language.set(best_language(*wanted))
    try:
        yield
    finally:
        current_language.reset(token)


def translations() -> NullTranslations:
    return _compiled(current_language.get())


def gettext(message: str, /, **values: object) -> str:
    """Translate a sentence, and fill in its `%(named)s` placeholders."""
    return translations().gettext(message) % {name: localised(value) for name, value in values.items()}


def ngettext(singular: str, plural: str, num: int, /, **values: object) -> str:
    """Translate a sentence that depends on a number, which is `%(num)s`."""
    values = {name: localised(value) for name, value in {"num": num, **values}.items()}
    return translations().ngettext(singular, plural, num) % values


def N_(message: str) -> str:
    """Mark a sentence of a table for extraction. It is translated where it is shown."""
    return message


def localised(value: object) -> object:
    """A number, date or time as the current language writes it. English has ISO dates, which no country misreads."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | date):
        return value
    if (language := current_language.get()) == ENGLISH:
        if isinstance(value, date):
            return value.strftime("%Y-%m-%d %H:%M" if isinstance(value, datetime) else "%Y-%m-%d")
        return f"{value:,g}" if isinstance(value, float) else f"{value:,}"
    from babel import dates, numbers  # commands that speak only English need not wait for Babel

    if isinstance(value, datetime):
        return f"{dates.format_date(value, locale=language)} {dates.format_time(value, 'short', locale=language)}"
    if isinstance(value, date):
        return dates.format_date(value, locale=language)
    return numbers.format_decimal(value, locale=language)


def _folded(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


@cache
def _compiled(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with (FOLDER / f"{language}.po").open(encoding="utf-8-sig") as file:
        write_mo(compiled, read_po(file, language))
    return GNUTranslations(BytesIO(compiled.getvalue()))

"""Chooses among a text's translations."""

import re
from collections.abc import Iterable
from functools import lru_cache

from linkhealth.records.options import reading_options
from linkhealth.records.parsing import Element, first_text

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def in_language(translations: Iterable[tuple[str, str]], own: str = "") -> str:
    """Of pairs of language and text: the text in the configured language, else the record's own, else English.

    A text that names no language is in the record's own.
    """
    given = [(language, text) for language, text in translations if text]
    if len(given) < 2:
        return given[0][1] if given else ""
    texts = {_code(language or own): text for language, text in reversed(given)}
    wanted = (_code(reading_options().language), _code(own), "en")
    return next((texts[code] for code in wanted if code in texts), given[0][1])


def text_in_language(elements: Iterable[Element], own: str = "") -> str:
    """The text of one of these elements, chosen by `xml:lang`."""
    return in_language(((element.get(XML_LANG, ""), first_text([element])) for element in elements), own)


@lru_cache(256)
def _code(language: str) -> str:
    """The two letters of a language that is given as a tag, as an ISO 639-2 code, or as a URI that ends in one."""
    code = re.split(r"[-_; ]", re.split("[/#]", language.strip().lower())[-1])[0]
    if len(code) != 3:
        return code
    from babel.core import get_global  # slow to import

    return str(get_global("language_aliases").get(code, code)).partition("_")[0]

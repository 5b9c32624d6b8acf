"""The words that a search goes by. Case, accents and punctuation do not matter."""

import re
import unicodedata
from urllib.parse import unquote

from linkhealth.domain.urls import mask

_LONGEST_WORD = 64
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go letter by letter
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,{_LONGEST_WORD}}}")
_IN_EVERY_LINK = frozenset({"http", "https", "www"})


def search_terms(text: str) -> list[str]:
    """Each word once, in order. Secrets are left out, so that no search can guess at them."""
    text = unquote(mask(text)).casefold()
    if not text.isascii():
        messages = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in messages if not unicodedata.category(letter).startswith("M")).casefold()
    return [word for word in dict.fromkeys(_WORD.findall(text)) if word not in _IN_EVERY_LINK]

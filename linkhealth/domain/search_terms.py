"""The words that a search goes by. Case, accents and punctuation do not matter."""

import re
import unicodedata
from urllib.parse import unquote

from linkhealth.domain.masking import mask
from linkhealth.domain.urls import is_web_or_ftp, without_fragment, without_parameters

_LONGEST_WORD = 64
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese go letter by letter
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,{_LONGEST_WORD}}}")
_IN_EVERY_LINK = frozenset({"http", "https", "www"})
# Letters that Unicode does not split into a plain letter and a mark, as people type them without their keyboard.
_PLAIN = str.maketrans(dict(zip("øłđðħŧŋ\u0131ə", "olddhtnie", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"})
_TRACKING = ("utm_*", "fbclid", "gclid", "dclid", "msclkid", "mc_cid", "mc_eid", "_ga", "_gl", "mtm_*", "pk_campaign")


def url_variants(text: str) -> list[str]:
    """A pasted URL, and then the same without what browsers and mail add to it. The barest is last."""
    if not is_web_or_ftp(text):
        return [text]
    return [text, without_fragment(text), without_parameters(without_fragment(text), _TRACKING)]


def search_terms(text: str) -> list[str]:
    """Each word once, in order. Secrets are left out, so that no search can guess at them."""
    text = unquote(mask(text)).casefold()
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in decomposed if not unicodedata.category(letter).startswith("M")).casefold()
        text = text.translate(_PLAIN)
    return [word for word in dict.fromkeys(_WORD.findall(text)) if word not in _IN_EVERY_LINK]

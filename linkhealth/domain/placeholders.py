"""Recognises a URL that its reader is meant to complete, as with a key of their own."""

import re
from urllib.parse import unquote

_KEY = r"(?:(?:api|access|app|auth|subscription|licen[cs]e|client)[-_ ]?)?(?:key|token|secret)|(?:app|client)[-_ ]?id"
_OTHER_KEY = r"user(?:[-_ ]?name)?|password|e-?mail|cl[eé]f?|jeton|schl(?:ü|ue)ssel|clave|chiave|sleutel"
_WHAT = rf"(?:{_KEY}|{_OTHER_KEY})"
_YOUR = r"(?:your|insert|enter|put|replace[-_ ]?with|votre|ihre?|deine?|tu|su|uw|jouw)(?:[-_ ]?(?:your|own))*[-_ ]?"
_ASKS = rf"(?:{_YOUR}{_WHAT}(?:[-_ ]?here)?|{_WHAT}[-_ ]?(?:goes[-_ ]?)?here)"
_BRACKETED = rf"(?:\$?\{{\{{?|<|\[)\s?(?:{_ASKS}|(?:my[-_ ]?)?{_WHAT})\s?(?:\}}\}}?|>|\])"
_FILLER = rf"x{{3,}}|\$[A-Z_]+|(?:my[-_]?)?(?:{_KEY})|change[-_]?me|replace[-_]?me"
_PLACEHOLDER = re.compile(
    r"[=/?&](?:"  # with one first character for all forms, the search skips the rest of the URL
    rf"(?<=[=/]){_BRACKETED}"
    rf"|(?<==)(?<![?&]q=)(?<!search=)(?<!query=){_ASKS}(?:$|[&#])"
    rf"|(?<=[?&])(?=[\w -]*+=(?:{_FILLER})(?:$|[&#]))\w*?(?:{_KEY})="
    # In a path only capitals count, as a page about keys may well be at /your-api-key.
    rf"|(?<=/)(?=(?-i:[A-Z_-]+)(?:$|[/?#])){_ASKS}(?:$|[/?#]))",
    re.I,
)


def has_placeholder(url: str) -> bool:
    return bool(_PLACEHOLDER.search(unquote(url)))

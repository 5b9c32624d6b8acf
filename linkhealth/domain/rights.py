"""What a record's own words say about who may use its data."""

import re

# The codes of ISO 19115, DCAT, the EU's access rights, INSPIRE, COAR, OpenAIRE and OpenGeoMetadata, and plain words.
_RESTRICTED = re.compile(
    r"\b(?:restricted(?:Access)?|non[-_ ]?public|not public|private|confidential|sensitive|embargoed(?:Access)?"
    r"|closed ?Access|in-confidence|INSPIRE_Directive_Article13_1[a-h]|c_16ec|c_f1cf|c_14cb"
    r"|(?:log-?in|sign-?in|registration|authentication|subscription) (?:is )?required"
    r"|eingeschränkt|nicht öffentlich|restreint|restringido|beperkt)\b",
    re.I,
)
_DENIED = re.compile(r"\b(?:no|not|non|nicht|niet|pas)[- ]$", re.I)


def declares_restriction(rights: str | None) -> bool:
    """Whether the record says that access is limited, so that a sign-in is to be expected."""
    text = rights or ""
    return any(not _DENIED.search(text[: found.start()][-8:]) for found in _RESTRICTED.finditer(text))

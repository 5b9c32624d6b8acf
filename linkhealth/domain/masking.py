"""Finds and hides the secrets in URLs, and in text that quotes them."""

import re
from urllib.parse import unquote, unquote_plus

from linkhealth.domain.urls import pair_value, pairs_of

MASK = "***"

_MARKS = re.compile(r"""[@=%&"'\\]""")  # text with none of these holds no secret, and most text has none
# A number before a path, a query or a page's route is a port. But no public host's name is one word, so `bob:12/x@host`
# is a login.
_PORT = r"\d{1,5}(?:/|#[/!]|[?#][\w.-]{1,40}=)"
_LOGIN_LIKE_PORT = r"(?!localhost:)[\w-]++:\d++/[^\s?#@]{0,1024}+(?<!/)@(?:[A-Za-z]|(?:\d{1,3}\.){3}\d)"
_USER = r"[^/\s:?#\[]*+:"
# As in a browser, the last @ ends the user information. A password that was not escaped may hold anything. Only what
# stops at a slash is unbounded, so the time stays linear.
_PASSWORD = re.compile(
    r"(?:(?<=://)|(?<=:\\/\\/))"  # JSON may escape slashes
    rf"(?:(?!{_USER}{_PORT})|(?={_LOGIN_LIKE_PORT}))"
    rf"(?:({_USER})(?:[^/\s?#]{{1025,}}|\S{{1,1024}})|[^/\s:?#]{{20,}})(?=@)"
)
_ESCAPE = r"%(?:25)?"  # twice where one of our own URLs holds a URL that holds another
_NESTED_PASSWORD = re.compile(  # of a URL inside another's query
    rf"((?:{_ESCAPE}2F){{2}}(?:(?!{_ESCAPE}(?:2F|3A))[^/\s&]){{0,256}}+{_ESCAPE}3A)"
    rf"(?:(?!{_ESCAPE}2F)[^/\s&]){{1,1024}}(?={_ESCAPE}40)",
    re.I,
)
# These keys choose records, and open nothing.
_SELECTOR = r"(?:org|organi[sz]ation|publisher|group|catalog(?:ue)?|collection|dataset|record|taxon|sort)[_-]?key\b"
_SECRET_NAME = (
    rf"(?!{_SELECTOR})"
    r"(?:[\w.-]|%5F){0,40}(?:token|secret|pass(?:w(?:or)?d|[_-]?code|[_-]?phrase)|signature|credentials?|key"
    r"|session[_-]?id|sessid)_{0,2}"
    r"|(?:\w{1,40}[_.-])?(?:pwd|pswd?|pin(?:[_-]?code)?|otp)"
    r"|sig|pw|pass|auth|authorization|ticket|jwt|hmac|sid|appid|policy|awsaccesskeyid|hdnts|hdntl|hdnea"
)
# PHP and Rails write lists and maps with brackets: token[], token[0], user[password].
_OPEN, _CLOSE = rf"(?:\[|{_ESCAPE}5B)", rf"(?:\]|{_ESCAPE}5D)"
_PARAMETER = rf"(?:\w{{1,40}}+{_OPEN})?(?:{_SECRET_NAME}){_CLOSE}?(?:{_OPEN}\w{{0,20}}{_CLOSE})?"
# A quotation mark belongs to the value unless it ends the URL. The second branch is for a URL inside another's query.
_SECRET = re.compile(
    rf"((?:[?&;#~]|\\u0026){_PARAMETER}(?:=|\\u003d))[^&\s#<>]*[^&\s#<>'\"]"
    rf"|({_ESCAPE}(?:3F|26){_PARAMETER}{_ESCAPE}3D)(?:(?!%26)[^&\s#'\"<>])+",
    re.I,
)
# A member of a JSON object, which may itself be quoted in JSON or HTML, or be cut short with its excerpt.
_JSON_SECRET = re.compile(
    rf"""((\\?"|'|&quot;)(?:{_SECRET_NAME})(?:\[\])?\2\s{{0,9}}:[\s\[]{{0,20}})(?:(\2)(?:(?!\2)(?:\\.|.))++|\d+)""",
    re.I,
)
_SHORTEST_ECHO = 6  # a shorter value would match ordinary words and numbers
# A code may as well be a country's, so its value decides.
_CODE = re.compile(r"([?&;#][\w.-]{0,40}code=|%(?:3F|26)[\w.-]{0,40}code%3D)((?:(?!%26)[^&\s#'\"<>])+)", re.I)
_RUN = re.compile(r"[A-Za-z0-9]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def mask(text: str) -> str:
    """Hide the passwords, keys, tokens and signatures of every URL and JSON object in the text."""
    if not _MARKS.search(text):
        return text
    if "@" in text:
        text = _PASSWORD.sub(lambda found: (found[1] or "") + MASK, text)
    if "%40" in text or "%2540" in text:
        text = _NESTED_PASSWORD.sub(rf"\1{MASK}", text)
    text = _SECRET.sub(lambda found: (found[1] or found[2]) + MASK, text)
    if '"' in text or "'" in text or "&quot;" in text:
        text = _JSON_SECRET.sub(lambda found: found[1] + (found[3] or "") + MASK, text)
    return _CODE.sub(lambda found: found[1] + MASK if is_opaque(unquote(found[2])) else found[0], text)


def mask_echoes(text: str, url: str) -> str:
    """Hide the URL's secrets wherever a server's answer repeats them, as in "Invalid key abc123"."""
    values = [pair_value(pair) for pair in pairs_of(url) if has_secret(f"?{pair}")]
    values += [found[0].removeprefix(found[1] or "") for found in _PASSWORD.finditer(url)]
    spellings = {spelling for value in values for spelling in (value, unquote(value), unquote_plus(value))}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_ECHO:
            text = text.replace(spelling, MASK).replace(spelling.replace("/", r"\/"), MASK)
    return text


def is_opaque(value: str) -> bool:
    """Whether a value looks random: long, and either unbroken or often changing between digits and letter cases."""
    runs = [len(run) for run in _RUN.findall(value)]
    changes = len(_WORD.findall(value)) - len(runs)
    return sum(runs) >= 16 and (max(runs) >= 32 or changes >= sum(runs) / 4)


def has_secret(url: str) -> bool:
    return mask(url) != url

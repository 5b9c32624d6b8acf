"""Bot walls and sign-in flows. They imitate empty files, missing pages and outages, so they are looked for first."""

import re

from linkhealth.detect import phrases
from linkhealth.detect.html_page import HtmlPage
from linkhealth.detect.response import SniffedResponse
from linkhealth.domain.messages import Message, message
from linkhealth.domain.reasons import Reason

# In characters of a page's own text.
_A_FEW_PARAGRAPHS = 3000
_LITTLE_ELSE = 1200
_A_FORM_AND_ITS_HELP = 600
_SHORT = 400
_NEXT_TO_NOTHING = 60


def find_wall(response: SniffedResponse) -> tuple[Reason, Message] | None:
    """The reason and detail, if the response is a bot wall or a sign-in page."""
    for header, name in phrases.WALL_HEADERS.items():
        if header in response.headers:
            return _blocked(name)
    if (
        not response.is_html
        or response.is_part_of_page
        or response.status_code == 401
        or "location" in response.headers
    ):
        return None
    page = response.page
    if page.prose_length > _A_FEW_PARAGRAPHS:
        return None
    if maker := _bot_wall(response):
        return _blocked(maker)
    # An error page may have the site's login box, and a missing page any wall's scripts.
    if _is_sign_in(response) and not says_gone(page):
        return (Reason.NEEDS_LOGIN, message("sign_in_page"))
    return None


def leads_to_sign_in(place: str) -> bool:
    """Whether a redirect starts a sign-in protocol. `place` is its target's path, query and fragment."""
    return phrases.SIGN_IN_URL.found_in(place) and not phrases.PASSIVE_SIGN_IN_URL.found_in(place)


def may_lead_to_sign_in(place: str) -> bool:
    """Whether a redirect's target is named like a sign-in form. Only following it shows whether it is one."""
    return phrases.LOGIN_PATH.found_in(place) and not phrases.PASSIVE_SIGN_IN_URL.found_in(place)


def says_gone(page: HtmlPage) -> bool:
    """Whether a short page says that it is gone or parked. The shorter the page, the less plainly it need say so."""
    if page.prose_length > _A_FEW_PARAGRAPHS:
        return False
    if any(map(phrases.GONE_HEADLINE.are_all_of, page.headlines)):
        return True
    if any(phrases.GONE.are_all_of(line.strip("!.")) for line in page.headlines):
        return True
    is_short = page.prose_length <= _SHORT
    if is_short and any(phrases.SHARE_GONE_HEADLINE.are_all_of(line.strip("!.")) for line in page.headlines):
        return True
    if is_short and {"404", "410"} & set(page.headlines[:2]):
        return True
    said = [page.title, page.heading] if page.prose_length <= _LITTLE_ELSE else []
    return any(map(states_gone, [*said, page.text[: 2 * _SHORT]] if is_short else said))


def is_tombstone(page: HtmlPage) -> bool:
    """Whether a repository keeps the page only to say that its dataset was withdrawn."""
    if page.prose_length > _A_FEW_PARAGRAPHS or not phrases.TOMBSTONE_WORD.found_in(page.text):
        return False
    labels = page.labels
    return any(all(any(map(sign.are_all_of, labels)) for sign in signs) for signs in phrases.TOMBSTONES)


def states_gone(text: str) -> bool:
    """A question or a condition states nothing: "If the file does not exist, write to us"."""
    sentences = re.split(r"(?<=[.!?])\s+", text)
    stated = " ".join(s for s in sentences if not (s.endswith("?") or phrases.CONDITION.found_in(s)))
    return any(said.found_in(stated) for said in (phrases.GONE, phrases.SHARE_GONE, phrases.PARKED))


def _bot_wall(response: SniffedResponse) -> str | None:
    page = response.page
    if page.asks_message or page.prose_length > _LITTLE_ELSE:  # a contact form may have a captcha
        return None
    for name, words in phrases.WALL_WORDS.items():
        if words.found_in(page.title) or words.found_in(page.text[:_A_FEW_PARAGRAPHS]):
            return name
    if response.status_code in (404, 410):
        return None
    is_bare = not page.title and len(page.all_text) <= _NEXT_TO_NOTHING
    scripts = [*phrases.WALL_SCRIPTS.items(), *(phrases.GUARD_SCRIPTS.items() if is_bare else ())]
    if maker := next((name for name, script in scripts if script.found_in(response.text)), None):
        return maker
    asks_nothing_else = all("captcha" in name.lower() for name in page.typed_fields)
    if page.prose_length <= _A_FORM_AND_ITS_HELP and asks_nothing_else and not _has_more_to_it(response):
        return "a captcha" if page.typed_fields or phrases.CAPTCHA_WIDGET.found_in(response.text) else None
    return None


def _has_more_to_it(response: SniffedResponse) -> bool:
    """Whether a page is served as an article, or is too long for us to have seen its content."""
    return response.status_code < 400 and (response.page.is_article or not response.is_whole)


def _is_sign_in(response: SniffedResponse) -> bool:
    page, is_error_page = response.page, response.status_code >= 400 and response.status_code != 403
    if "SAMLRequest" in page.fields:
        return True
    is_short = page.prose_length <= _A_FORM_AND_ITS_HELP and not is_error_page
    # A login box has a heading of its own, so on a page with other content only the title counts.
    has_content = _has_more_to_it(response) or page.prose_length > _LITTLE_ELSE
    if any(map(phrases.SIGN_IN_HEADLINE.are_all_of, page.title_parts if has_content else page.headlines)):
        return page.asks_password or (is_short and bool(page.typed_fields or page.has_script or not page.text))
    return page.asks_password and is_short and not (page.has_login_box or has_content)


def _blocked(name: str) -> tuple[Reason, Message]:
    return (Reason.BLOCKED, message("bot_wall", name=name))

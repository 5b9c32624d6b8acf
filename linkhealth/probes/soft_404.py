"""Detects the many ways in which a site says "not found" with a 200."""

import asyncio
import re
import secrets
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from urllib.parse import unquote

from linkhealth.detect import formats, phrases
from linkhealth.detect.html_page import HtmlPage
from linkhealth.detect.walls import is_tombstone, says_gone
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, HostPaused
from linkhealth.net.network import Network
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.fingerprints import fingerprint_of
from linkhealth.probes.lookups import Lookups

PAGE = RequestOptions("text/html,application/xhtml+xml,*/*;q=0.8")

NOT_COMPARED = message("not_compared")

_HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?|/(?:eng|fre|fra|ger|deu|spa|ita|dut|english))?"
    r"(?:/(?:index|default|main|start|home|homepage|welcome|accueil|startseite|inicio)(?:[-_.][a-z]{2,3})?(?:\.\w{3,5})?)?/?",
    re.I,
)
_IDLE_PARAMETER = re.compile(r"(?:lang\w*|locale|hl|l|lng|utm_\w+|ref|source|fbclid|gclid)(?:=.*)?|", re.I)
_RESOLVERS = ("doi.org", "handle.net", "purl.org", "w3id.org", "n2t.net", "identifiers.org")
_PLAIN_PATH = re.compile(r"[^\d.]*[^\d./]")  # no identifier, and not an application's folder or file
_WORD = re.compile(r"\w+")
_SHELL_TEXT = 200  # characters that a script shell may show while it loads
_LOADING_TEXT = 30
_MOST_TOKENS = 12  # times, request ids and the like, in which two copies of a page may differ
_MOST_RANDOM_WORDS = 12  # likewise, counting those of both copies
_MOST_LOOKED_UP = 10  # of a site's pages in a run; beside more, one request matters less than the queries do
_KEPT_OUT = (Reason.BLOCKED, Reason.ROBOTS)


@dataclass(frozen=True, slots=True)
class _Baseline:
    """What a host sends, with a 200, for a URL that cannot exist."""

    path: str
    ends_at: str
    words: Counter[str]
    headline: Counter[str]
    embeds: frozenset[str]


class _Baselines:
    """One run's made-up URLs: one of each origin, and a second if a page is nearly that."""

    def __init__(self, _: Network) -> None:
        self.known: dict[Hashable, _Baseline | None] = {}
        self.troubled: set[Hashable] = set()  # the sites that gave no clear response for the made-up URL
        self.locks: dict[Hashable, asyncio.Lock] = {}
        self.looked_up: Counter[Hashable] = Counter()  # pages, by site


class Soft404Detector:
    def __init__(self, visit: Visit, lookups: Lookups | None = None) -> None:
        self._visit, self._lookups, self._baselines = visit, lookups, visit.network.per_run(_Baselines)

    async def judge(self, response: Response) -> Notes:
        """`response` is the visit's last."""
        chain = self._visit.chain
        page, requested, arrived = response.page, chain[0], response.parsed_url
        if says_gone(page):
            raise CheckError(Reason.SOFT_404, message("page_says_gone"))
        if is_tombstone(page):
            raise CheckError(Reason.SOFT_404, message("tombstone"))
        if arrived.path != requested.path and phrases.GONE_PATH.are_all_of(arrived.path):
            raise CheckError(Reason.SOFT_404, message("error_page_redirect", url=str(arrived)))
        if response.is_whole and page.is_blank:
            raise CheckError(Reason.SOFT_404, message("blank_page"))
        if _is_home(requested):
            return ()
        if _is_home(arrived):
            entry = next(url for url in chain if url.host == arrived.host)  # as a resolver names it
            baseline = await self._baseline(requested) if _is_home(entry) else None
            if (
                not _is_home(entry)
                or _is_lost_on_the_way(requested, arrived)
                or (baseline and baseline.ends_at == arrived.url)
            ):
                raise CheckError(Reason.SOFT_404, message("home_page_redirect", url=str(arrived)))
            return self._doubts(requested)
        # Many sites serve their home page for any path, so that says nothing of what its query or fragment asks for.
        if _HOME_PATH.fullmatch(arrived.path) and (arrived.fragment or _HOME_PATH.fullmatch(requested.path)):
            return ()
        if await self._has_passed_before(response):
            return ()
        baseline = await self._baseline(arrived)
        if (
            baseline is None
            or baseline.ends_at == requested.url
            or not await self._is_same(response, requested, baseline)
        ):
            if response.is_whole and _is_bare_shell(page) and not await self._knows_its_pages(arrived):
                raise CheckError(Reason.NEEDS_BROWSER)
            return self._doubts(arrived)
        if _is_shell(page) and not _was_moved(requested, arrived, baseline):
            raise CheckError(Reason.NEEDS_BROWSER)
        raise CheckError(Reason.SOFT_404, message("same_as_made_up_url"))

    async def _has_passed_before(self, response: Response) -> bool:
        """Whether the page is word for word what was ok before, which spares a small site the made-up URL."""
        site, looked_up = self._site(response.parsed_url), self._baselines.looked_up
        looked_up[site] += 1
        if not self._lookups or looked_up[site] > _MOST_LOOKED_UP or len(response.page.text) <= _SHELL_TEXT:
            return False
        before = await self._lookups.fingerprint()
        last = await self._lookups.last_conclusive() if before and before == fingerprint_of(response) else None
        return bool(last and not last.reason and NOT_COMPARED not in last.notes)

    async def _knows_its_pages(self, url: ParsedUrl) -> bool:
        """Whether the URL is a plain name, in a folder that serves no page for a made-up one."""
        folder = url.path.rpartition("/")[0]
        if url.query or url.fragment or not _PLAIN_PATH.fullmatch(url.path):
            return False
        return await self._baseline(url, folder=folder) is None

    def _doubts(self, url: ParsedUrl) -> Notes:
        return (NOT_COMPARED,) if self._site(url) in self._baselines.troubled else ()

    async def _is_same(self, response: Response, requested: ParsedUrl, baseline: _Baseline) -> bool:
        page, urls = response.page, [requested.url, response.parsed_url.url]
        if len(page.text) <= _SHELL_TEXT and set(page.embeds) != baseline.embeds:  # a picture or a frame is all it has
            return False
        echoes = set(_count(" ".join([baseline.path, *urls, *map(unquote, urls)])))
        headline, words = _count_headline(page), _count(page.text)
        in_headline = sum(_differing(headline, baseline.headline, echoes))
        in_text, tokens = _differing(words, baseline.words, echoes)
        if tokens > _MOST_TOKENS or max(in_headline, in_text) > _MOST_RANDOM_WORDS:
            return False
        if not in_headline and in_text <= min(baseline.words.total() // 30, 2):
            return True
        if (words & baseline.words).total() <= in_text // 2:
            return False
        # Two made-up URLs show which words the host draws at random. The page must have the others, and no more.
        if not (second := await self._baseline(response.parsed_url, 1)):
            return False
        echoes |= set(_count(second.path))
        pairs = (headline, baseline.headline, second.headline), (words, baseline.words, second.words)
        return all(_varies_alike(*counts, echoes) for counts in pairs)

    def _site(self, url: ParsedUrl) -> Hashable:
        """An origin is another site to those who are signed in."""
        return url.origin, self._visit.account is not None

    async def _baseline(self, url: ParsedUrl, number: int = 0, folder: str = "") -> _Baseline | None:
        key, known, locks = (self._site(url), folder, number), self._baselines.known, self._baselines.locks
        if key not in known:
            async with locks.setdefault(key, asyncio.Lock()):
                if key not in known:
                    known[key] = await self._fetch_baseline(url, folder)
            locks.pop(key, None)
        return known[key]

    async def _fetch_baseline(self, url: ParsedUrl, folder: str) -> _Baseline | None:
        path = f"{folder}/{made_up_name()}"
        try:
            response = await Visit(self._visit.network, self._visit.account).get(url.origin + path, PAGE, retry=False)
        except (CheckError, HostPaused) as trouble:
            if not isinstance(trouble, CheckError) or trouble.no_response or trouble.reason in _KEPT_OUT:
                self._baselines.troubled.add(self._site(url))
            return None
        if response.is_server_trouble or response.reason in _KEPT_OUT:
            self._baselines.troubled.add(self._site(url))
        if response.reason or not is_shown_as_page(response):
            return None
        page = response.page
        return _Baseline(
            path, str(response.parsed_url), _count(page.text), _count_headline(page), frozenset(page.embeds)
        )


def made_up_name() -> str:
    """A name that no server has, and that tells its operator who asked."""
    return f"linkhealth-check-{secrets.token_hex(6)}"


def is_shown_as_page(response: Response) -> bool:
    kind = response.headers.get("content-type", "")
    return response.is_html or (("html" in kind or "text/plain" in kind) and formats.is_text(response.content))


def _is_shell(page: HtmlPage) -> bool:
    """Whether a script makes the page's content, so the same source may show anything."""
    has_room_for_it = len(page.text) <= _SHELL_TEXT and not page.heading and page.has_empty_slot
    return page.is_application or (page.has_script and (has_room_for_it or len(page.text) <= _LOADING_TEXT))


def _is_bare_shell(page: HtmlPage) -> bool:
    """Whether a shell shows nothing of its own, so that the server need not know what the URL names."""
    shows_something = page.is_article or page.heading or page.typed_fields or (page.embeds and not page.is_application)
    return _is_shell(page) and len(page.text) <= _SHELL_TEXT and not shows_something


def _is_home(url: ParsedUrl) -> bool:
    return (
        bool(_HOME_PATH.fullmatch(url.path))
        and all(_IDLE_PARAMETER.fullmatch(pair) for pair in url.query[1:].split("&"))
        and len(url.fragment) <= len("#!/")
    )


def _is_lost_on_the_way(requested: ParsedUrl, arrived: ParsedUrl) -> bool:
    """Short names and identifiers lead to other sites' home pages on purpose. A deep path does not."""
    steps = [step.lower() for step in requested.path.split("/") if step]
    is_named = any(len(step) > 3 and step in arrived.host for step in steps)
    return len(steps) > 1 and not is_named and not requested.host.endswith(_RESOLVERS)


def _was_moved(requested: ParsedUrl, arrived: ParsedUrl, baseline: _Baseline) -> bool:
    """Whether the link ends where a made-up URL does, so that no script can know what was requested."""
    return arrived.url == baseline.ends_at and not arrived.fragment and not requested.fragment


def is_unchanged(before: str, now: str) -> bool:
    """Whether two excerpts are of one page, but for tokens and a random word."""
    ours, theirs = _count(before), _count(now)
    words, tokens = _differing(ours, theirs, set())
    return words <= min((ours & theirs).total() // 2, 4) and tokens <= _MOST_TOKENS


def _differing(ours: Counter[str], theirs: Counter[str], echoes: set[str]) -> tuple[int, int]:
    """How many words, and how many tokens with digits, only one of two texts has. Echoes of a URL do not count."""
    odd = [word for word in ((ours - theirs) + (theirs - ours)).elements() if word not in echoes]
    tokens = sum(not word.isalpha() for word in odd)
    return len(odd) - tokens, tokens


def _varies_alike(ours: Counter[str], first: Counter[str], second: Counter[str], echoes: set[str]) -> bool:
    """Whether a text has what two copies of another share, and adds no more to it than they do."""
    fixed = first & second
    added = [sum(_differing(text, fixed, echoes)) for text in (ours, first, second)]
    return set(fixed - ours) <= echoes and added[0] <= max(added[1:])


def _count(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))


def _count_headline(page: HtmlPage) -> Counter[str]:
    return _count(f"{page.title} {page.heading}")

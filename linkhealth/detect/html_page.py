"""An HTML page, reduced to what verdicts are made of."""

import re

from selectolax.lexbor import LexborNode

from linkhealth.markup import LINK, parse_html, words_in

_MOST_TAGS = 10_000  # a page with more is no wall, and no short notice
_BEFORE_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s++|<!--.*?-->|<\?xml-.*?\?>|(<\?xml\s.*?\?>))*+", re.S)
_HTML_ROOT = re.compile(rb"<(?:!doctype\s+html|html)[\s>]", re.I)
# After the WHATWG's MIME sniffing: the tags with which pages, and error messages meant for browsers, begin.
_HTML_START = re.compile(
    rb"<(?:head|body|script|style|iframe|h[1-6]|div|span|font|center|form|pre|br|a|b|p|section|main|nav)[\s>/]", re.I
)
_HTML_OR_DATA_START = re.compile(rb"<(?:title|meta|link|table|header|article|ul)[\s>/]", re.I)

_UNSEEN = "script, style, noscript, template, svg, select, [hidden]"
_STYLED_AWAY = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_MENU_NAMES = (
    "menu nav navbar navigation sidebar breadcrumb breadcrumbs footer site-footer cookies cookie-banner".split()
)
_MENUS = ", ".join(
    [
        "nav, aside, footer, header:not(main header, article header)",
        *(f"[role={role}]" for role in ("navigation", "banner", "contentinfo", "complementary", "dialog")),
        *(f"[id={name} i], [class~={name} i]" for name in _MENU_NAMES),
    ]
)
_APPLICATION = (
    "#app, #root, #__next, #__nuxt, #q-app, #___gatsby, app-root, [ng-app], [data-ng-app], [ng-view], [ui-view]"
)
_TYPED_IN = "input:not([type=hidden i], [type=submit i], [type=button i], [type=checkbox i], [type=search i])"
_DEEP_URL = re.compile(r"https?://[^/]+/[^#]*[\d-]")
_REFRESH = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)


def looks_like_html(head: bytes, content_type: str) -> bool:
    """By the bytes. The Content-Type only settles what they leave open."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        head = head.decode("utf-16", "replace").encode()
    before = _BEFORE_MARKUP.match(head)
    assert before
    rest = head[before.end() :]
    if _HTML_ROOT.match(rest):
        return True
    if before[1]:  # XML with another root
        return False
    if _HTML_START.match(rest):
        return True
    if not head or "html" not in content_type.lower():
        return False
    if not rest or rest.startswith(b"<!--") or _HTML_OR_DATA_START.match(rest):
        return True
    return rest[:1] not in b"[{" and b"\0" not in rest and bool(_HTML_ROOT.search(rest[:1024]))


def refresh_within(seconds: int, content: str) -> str | None:
    """Where a Refresh header or meta element leads, if it does so within that time."""
    found = _REFRESH.match(content)
    return found[2].strip() if found and int(found[1]) <= seconds else None


class HtmlPage:
    def __init__(self, source: str | bytes) -> None:
        tree = parse_html(source, _MOST_TAGS)
        self.title = words_in(tree.css_first("title"))
        self.has_script = bool(tree.css_first("script"))
        self.is_application = self.has_script and bool(tree.css_first(_APPLICATION))  # a script fills it in
        graph = {node.attrs.get("property"): node.attrs.get("content") or "" for node in tree.css("meta[property]")}
        # Open Graph shows that the server knows this one page, however little of its content we can read.
        has_own_summary = graph.get("og:description") and _DEEP_URL.match(graph.get("og:url", ""))
        self.is_article = bool(graph.get("og:type") == "article" or has_own_summary)
        self.refreshes = [
            node.attrs.get("content") or "" for node in tree.css("meta[http-equiv=refresh i]:not(noscript meta)")
        ]
        self.fields = {node.attrs.get("name") or "" for node in tree.css("input")}
        has_drawing = bool(tree.css_first("svg"))
        for node in tree.css(_UNSEEN):
            _remove(node)
        self.all_text = words_in(tree.body)
        for node in tree.css("[style]"):  # messages that a script may show one day
            if _STYLED_AWAY.search(node.attrs.get("style") or "") and not node.css_first("main, input"):
                _remove(node)
        for node in tree.css(_MENUS):
            if not node.css_first("h1, main, article"):
                _remove(node)
        main = tree.css_first("main, [role=main]")
        rest = words_in(tree.body)
        own = main if main and words_in(main) else tree.body or tree.root
        assert own
        self._runs = own.text(separator="\0")  # the tree is not kept: it takes a megabyte, on each of many hosts

        # From here on, all is of its own content: without menus.
        self.text = words_in(own) if own is main else rest
        self.prose_length = len(self.text) - sum(len(words_in(link)) for link in own.css(LINK))
        self.heading = words_in(own.css_first("h1") or own.css_first("h2") or tree.css_first("h1"))
        media = tree.css("img, iframe, frame, embed, object, video, audio, canvas")
        self.embeds = [node.attrs.get("src") or node.attrs.get("data") or "" for node in media]
        self.has_empty_slot = any(not node.child for node in own.css("div[id]"))
        self.typed_fields = [node.attrs.get("name") or "" for node in own.css(_TYPED_IN)]
        self.asks_password = bool(own.css_first("input[type=password i]"))
        first = own.css_first("h1, input[type=password i]")
        self.has_login_box = bool(first and first.tag == "input" and own.css_first("h1"))  # above its content
        self.asks_message = bool(own.css_first("textarea:not([name*=captcha], [name*=turnstile])"))
        shows_something = self.has_script or has_drawing or self.embeds or self.fields or self.refreshes
        self.is_blank = not (shows_something or (rest if main else self.all_text))

    @property
    def labels(self) -> list[str]:
        """Each run of its own text between two tags."""
        return [" ".join(run.split()) for run in self._runs.split("\0")]

    @property
    def headlines(self) -> list[str]:
        """The heading, and each part of a title such as "Not found | The site"."""
        return [part for part in (self.heading, *self.title_parts) if part]

    @property
    def title_parts(self) -> list[str]:
        return re.split(r"\s+[-|–—·•»«›‹:/]+\s+|:\s+", self.title)


def _remove(node: LexborNode) -> None:
    if node.tag not in ("html", "body"):
        node.decompose(recursive=False)

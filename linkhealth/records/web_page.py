"""A web page as a record: the distributions in its schema.org markup, and its other links and pictures."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkhealth.domain.enums import Role
from linkhealth.domain.urls import is_web_or_ftp, without_fragment
from linkhealth.errors import InputError
from linkhealth.markup import LINK, parse_html, words_in
from linkhealth.records.parsing import parse_json
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.readers.dcat import read_dcat
from linkhealth.records.readers.graph import TYPE, Graph, term
from linkhealth.records.readers.rdf import add_json
from linkhealth.records.url_fields import resolved

_VALUE_ATTRIBUTES = ("content", "href", "src", "resource", "data", "value")
_LONGEST_NAME = 300
_MOST_TAGS = 200_000


@dataclass(frozen=True, slots=True)
class WebPage:
    record: RawRecord
    onward: list[str]  # the links that a crawler may follow
    text: str
    hrefs: tuple[str, ...]  # as they are written, so that one page is known at two addresses


def read_web_page(html: str | bytes, url: str) -> WebPage:
    if (html.count("<") if isinstance(html, str) else html.count(b"<")) > _MOST_TAGS:
        raise InputError(f"{url}: it has more than {_MOST_TAGS:,} tags")
    tree = parse_html(html, _MOST_TAGS)
    stated = tree.css_first("base[href]")
    base_url = resolved(_attribute(stated, "href"), url) or url if stated else url
    datasets = list(read_dcat(_markup(tree, base_url)))
    marked = [link for dataset in datasets for link in dataset.links]
    for link in marked:
        link.resolve(base_url)
    marked = [link for link in marked if link.url != url]

    links: dict[str, RawLink] = {}
    for link in sorted(marked, key=lambda link: link.role not in (None, Role.SERVICE)):  # distributions first
        links.setdefault(link.url, link)
    taken = {link.url for link in marked if link.role in (None, Role.SERVICE)}
    may_follow = not tree.css_first("meta[name=robots i]:is([content*=nofollow i], [content=none i])")
    onward = []
    for node, link in _plain_links(tree, base_url):
        if without_fragment(link.url) != url:
            kept = links.setdefault(link.url, link)
            kept.name = kept.name or link.name
        is_closed = "nofollow" in _attribute(node, "rel").lower().split() or "download" in node.attrs
        if may_follow and link.role is Role.DOCUMENTATION and not is_closed and link.url not in taken:
            onward.append(link.url)

    about = datasets[0] if len(datasets) == 1 else RawRecord("")
    title = about.title or words_in(tree.css_first("title")) or words_in(tree.css_first("h1")) or url
    record = RawRecord(url, title, list(links.values()), about.publisher, about.contact, url)
    hrefs = tuple(_attribute(node, "href") for node in tree.css(f"{LINK}[href]"))
    tree.strip_tags(["script", "style"])
    return WebPage(record, onward, words_in(tree.body), hrefs)


def _plain_links(tree: LexborHTMLParser, base_url: str) -> Iterator[tuple[LexborNode, RawLink]]:
    for node in tree.css(f"{LINK}[href], area[href], iframe[src], frame[src], img"):
        if node.tag == "img":  # one that loads late has a stand-in as its source
            reference = _attribute(node, "data-src") or _attribute(node, "src")
            role, name = Role.THUMBNAIL, _attribute(node, "alt")
        else:
            reference, picture = _attribute(node, "href") or _attribute(node, "src"), node.css_first("[alt]")
            name = words_in(node) or _attribute(node, "aria-label") or _attribute(node, "title")
            role, name = Role.DOCUMENTATION, name or (_attribute(picture, "alt") if picture else "")
        if not reference.startswith("#") and is_web_or_ftp(url := resolved(reference, base_url)):
            place = "a" if node.tag == LINK else node.tag or ""
            yield node, RawLink(url, place, role, name=name[:_LONGEST_NAME], name_is_title=True, raw_url=reference)


def _markup(tree: LexborHTMLParser, base_url: str) -> Graph:
    """JSON-LD, Microdata and RDFa Lite."""
    graph = Graph()
    for script in tree.css('script[type^="application/ld+json" i]'):
        with suppress(InputError):  # as browsers and search engines do, we read the rest of the page
            add_json(graph, parse_json(script.text()), base_url)
    for scope, kind, relation in (("itemscope", "itemtype", "itemprop"), ("typeof", "typeof", "property")):
        if tree.root and tree.css_first(f"[{scope}]"):
            _add_items(graph, tree.root, scope, kind, relation)
    return graph


def _add_items(graph: Graph, root: LexborNode, scope: str, kind: str, relation: str) -> None:
    """Add Microdata or RDFa, whose attributes `scope`, `kind` and `relation` start an item, type it and link it."""
    waiting = [(root, "")]
    while waiting:
        node, owner = waiting.pop()
        item = graph.blank() if scope in node.attrs else ""
        for name in _attribute(node, kind).split() if item else ():
            graph.add(item, TYPE, name)
        for name in _attribute(node, relation).split() if owner else ():
            given = next(filter(None, (_attribute(node, attribute) for attribute in _VALUE_ATTRIBUTES)), "")
            graph.add(owner, term(name), item or given or words_in(node))
        children = [child for child in node.iter() if child.is_element_node]
        waiting += [(child, item or owner) for child in reversed(children)]


def _attribute(node: LexborNode, name: str) -> str:
    return (node.attrs.get(name) or "").strip()

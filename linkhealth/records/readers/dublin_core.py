"""Dublin Core, as CSW and OAI-PMH give it."""

from collections import Counter, defaultdict

from linkhealth.domain.enums import Role
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.records.formats import GENERIC, XmlFormat
from linkhealth.records.languages import text_in_language
from linkhealth.records.parsing import Element, local_name
from linkhealth.records.raw import RawLink, RawRecord

_NAMESPACES = ("{http://purl.org/dc/elements/1.1/}", "{http://purl.org/dc/terms/}")
_RESOURCE = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}resource"
_CONTAINERS = ("Record", "SummaryRecord", "BriefRecord", "dc", "qualifieddc", "simpledc", "metadata", "Description")


def is_dublin_core(element: Element) -> bool:
    """Dublin Core has no root of its own. Feeds and the like borrow its other terms, but not its title."""
    terms = ("*",) if local_name(element) in _CONTAINERS else ("title",)
    return next(element.iterchildren(*(space + term for space in _NAMESPACES for term in terms)), None) is not None


def read_dublin_core(root: Element) -> RawRecord:
    values: dict[str, list[str]] = defaultdict(list)
    links = []
    counts: Counter[str] = Counter()
    for field in root.iterchildren(*(space + "*" for space in _NAMESPACES)):
        term, text = local_name(field), (field.text or "").strip() or field.get(_RESOURCE, "")
        counts[term] += 1
        at = f"{term}[{counts[term]}]"
        if text:
            values[term].append(text)
        protocol = field.get("protocol") or field.get("scheme") or ""
        # `references` may also cite a book, unless its scheme says how to reach it.
        if term == "URI" or (term == "references" and (protocol or is_web_or_ftp(text))):
            # GeoNetwork gives a thumbnail its media type for a protocol.
            role = Role.THUMBNAIL if protocol.startswith("image/") and "tif" not in protocol else None
            links.append(RawLink(text, term, role, protocol, name=field.get("name", ""), locator=at))
        elif term in ("relation", "source") and is_web_or_ftp(text):
            links.append(RawLink(text, term, function=Role.DOCUMENTATION, locator=at))
    pages = list(filter(is_web_or_ftp, values["identifier"]))
    if not any(link.place in ("URI", "references") for link in links):  # simple Dublin Core has no other place for them
        links += [RawLink(url, "identifier") for url in pages]
    first = {term: texts[0] for term, texts in values.items() if texts}
    publisher = first.get("publisher") or first.get("creator", "")
    title = text_in_language(root.iterchildren(*(space + "title" for space in _NAMESPACES)), first.get("language", ""))
    record = RawRecord(first.get("identifier", ""), title, links, publisher, "", pages[0] if pages else "")
    record.rights = "; ".join(values["accessRights"] + values["rights"])
    record.frequency = first.get("accrualPeriodicity", "")
    return record


DUBLIN_CORE = XmlFormat(is_dublin_core, read_dublin_core, priority=GENERIC)  # other formats borrow its terms

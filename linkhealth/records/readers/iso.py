"""ISO 19139, 19115-2 and 19115-3, and national profiles. They share their local names, so namespaces are ignored."""

from collections.abc import Iterator
from itertools import islice

from linkhealth.domain.enums import Role
from linkhealth.records.parsing import Element, local_name, text_at
from linkhealth.records.raw import RawLink, RawRecord

_HREF = "{http://www.w3.org/1999/xlink}href"
_ISO_TYPE = "{http://www.isotc211.org/2005/gco}isoType"

FUNCTIONS = {  # CI_OnLineFunctionCode
    "download": Role.DOWNLOAD,
    "fileaccess": Role.DOWNLOAD,
    "offlineaccess": Role.DOWNLOAD,
    "order": Role.DOWNLOAD,
    "information": Role.DOCUMENTATION,
    "completemetadata": Role.DOCUMENTATION,
    "search": Role.DOCUMENTATION,
    "browsing": Role.DOCUMENTATION,
    "browsegraphic": Role.THUMBNAIL,
}
# What is cited in these places is a vocabulary or a standard, and no link of the record's.
_CITATIONS = frozenset(
    """descriptiveKeywords thesaurusName specification referenceSystemInfo metadataStandard metadataProfile
    metadataExtensionInfo formatSpecificationCitation applicationSchemaInfo serviceStandard authority""".split()
)
_PICTURES = frozenset({"graphicOverview", "graphic", "logo"})


def is_iso(element: Element) -> bool:
    """A profile may give the root any name, if `isoType` says what it stands for."""
    name = element.get(_ISO_TYPE, local_name(element))
    return name.endswith(("MD_Metadata", "MI_Metadata", "MD_Metadata_Type")) and len(element) > 0


def read_iso(root: Element) -> RawRecord:
    record = RawRecord(text_at(root, "{*}fileIdentifier") or text_at(root, "{*}metadataIdentifier/*/{*}code"))
    record.landing_page = text_at(root, "{*}metadataLinkage/*/{*}linkage") or text_at(root, "{*}dataSetURI")
    parties = root.findall("{*}identificationInfo/*/{*}pointOfContact") + root.findall("{*}contact")
    record.title = text_at(root, "{*}identificationInfo/*/{*}citation/*/{*}title")
    record.contact = next(filter(None, (text_at(party, ".//{*}electronicMailAddress") for party in parties)), "")
    record.publisher = next(filter(None, map(_organisation, sorted(parties, key=_is_publisher, reverse=True))), "")
    for found in root.iter("{*}CI_OnlineResource", "{*}MD_BrowseGraphic"):
        path = _path(found, root)
        if _CITATIONS.isdisjoint(path):
            record.links += _links(found, path) if local_name(found) == "CI_OnlineResource" else _picture(found, path)
    if (kind := root.find("{*}identificationInfo/*/{*}serviceType")) is not None:
        _lend_kind_of_service(record.links, _kind_of_service(kind))
    return record


def _lend_kind_of_service(links: list[RawLink], kind: str) -> None:
    """A service's record may give its address among its distributions, with no protocol."""
    operated = {link.url.rstrip("?&"): link.context for link in links if "connectPoint" in link.place}
    for link in links:
        if link.role is None and not link.context:
            link.hint, link.context = kind, operated.get(link.url.rstrip("?&"), "")


def _is_publisher(party: Element) -> bool:
    return _code(party.find("*/{*}role")) == "publisher"


def _organisation(party: Element) -> str:
    return text_at(party, "*/{*}organisationName") or text_at(party, "*/{*}party/{*}CI_Organisation/{*}name")


def _path(element: Element, root: Element) -> list[str]:
    """The properties that lead to it. The classes between them, which start with a capital, say nothing more."""
    names = []
    for ancestor in element.iterancestors():
        if ancestor is root:
            break
        if (name := local_name(ancestor))[:1].islower():
            names.append(name)
    return names[::-1]


def _links(resource: Element, path: list[str]) -> Iterator[RawLink]:
    fields = {local_name(field): field for field in resource}
    role = _role(path)
    # A service's operations say what kind it is, and their names are not layers.
    operated = "connectPoint" in path
    for url in _addresses(fields.get("linkage")):
        yield RawLink(
            url,
            "/".join(path),
            role,
            protocol=" ".join(_words(fields.get("protocol"))),
            name=next(_words(fields.get("name")), ""),
            function=FUNCTIONS.get(_code(fields.get("function"))),
            usual_role=Role.SERVICE if operated else None,
            context=_kind_of_service(resource) if operated else " ".join(_words(fields.get("applicationProfile"))),
            name_is_title=operated,
        )


def _role(path: list[str]) -> Role | None:
    if not _PICTURES.isdisjoint(path):
        return Role.THUMBNAIL
    if "contactInfo" in path:
        return Role.PUBLISHER
    return None if "onLine" in path or "connectPoint" in path else Role.DOCUMENTATION


def _kind_of_service(resource: Element) -> str:
    for service in resource.iterancestors():
        if service.find("{*}serviceType") is not None:
            fields = service.iter("{*}serviceType", "{*}serviceTypeVersion", "{*}operationName")
            return " ".join(word for field in islice(fields, 20) for word in _words(field))
    return ""


def _picture(graphic: Element, path: list[str]) -> Iterator[RawLink]:
    if text_at(graphic, "{*}linkage/*/{*}linkage"):  # then the file name is only a name
        return
    name, kind = text_at(graphic, "{*}fileDescription"), text_at(graphic, "{*}fileType")
    for url in _addresses(graphic.find("{*}fileName")):
        yield RawLink(url, "/".join([*path, "fileName"]), Role.THUMBNAIL, name=name, format=kind, name_is_title=True)


def _addresses(field: Element | None) -> list[str]:
    """One for each language."""
    parts = () if field is None else field.iter("*")
    return [url for part in parts if (url := (part.get("src") or part.get(_HREF) or part.text or "").strip())]


def _words(field: Element | None) -> Iterator[str]:
    """Its texts, and the codes or anchors that stand for them."""
    for part in () if field is None else field.iter("*"):
        for word in (part.text, part.get(_HREF), part.get("codeListValue")):
            if word and (word := word.strip()):
                yield word


def _code(field: Element | None) -> str:
    code = None if field is None else field.find("*")
    return "" if code is None else (code.get("codeListValue") or code.text or "").strip().lower().partition(".")[0]

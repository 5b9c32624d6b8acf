"""ISO 19139, 19115-2 and 19115-3, and national profiles. They share their local names, so namespaces are ignored."""

from collections.abc import Iterable, Iterator
from itertools import islice

from linkhealth.domain.enums import Role
from linkhealth.records.formats import XmlFormat
from linkhealth.records.languages import in_language
from linkhealth.records.parsing import Element, first_text, local_name, text_at
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.url_fields import starts_like_web_address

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
    formatSpecificationCitation applicationSchemaInfo serviceStandard authority""".split()
)
_ABOUT = ("{*}citation", "{*}pointOfContact", "{*}serviceType", "{*}resourceConstraints", "{*}resourceMaintenance")
_PICTURES = frozenset({"graphicOverview", "graphic", "logo"})


def is_iso(element: Element) -> bool:
    """A profile may give the root any name, if `isoType` says what it stands for."""
    name = element.get(_ISO_TYPE, local_name(element))
    return name.endswith(("MD_Metadata", "MI_Metadata", "MD_Metadata_Type")) and len(element) > 0


def read_iso(root: Element) -> RawRecord:
    key = first_text(root.iterchildren("{*}fileIdentifier"))
    record = RawRecord(key or text_at(root, "{*}metadataIdentifier/*/{*}code"))
    parties: list[Element] = []
    kind = None
    for field in (field for info in root.iterchildren("{*}identificationInfo") for field in _fields(info, *_ABOUT)):
        match local_name(field):
            case "citation":
                record.title = record.title or _title(_fields(field, "{*}title"), root)
            case "pointOfContact":
                parties.append(field)
            case "resourceConstraints":
                record.rights = "; ".join(filter(None, (record.rights, *_access_rights(field))))
            case "resourceMaintenance":
                record.frequency = _code(next(field.iter("{*}maintenanceAndUpdateFrequency"), None))
            case _:
                kind = field if kind is None else kind
    pages = (link for field in root.iterchildren("{*}metadataLinkage") for link in _fields(field, "{*}linkage"))
    uri = first_text(root.iterchildren("{*}dataSetURI"))
    record.landing_page = first_text(pages) or uri
    parties += root.iterchildren("{*}contact")
    record.contact = first_text(box for party in parties for box in party.iter("{*}electronicMailAddress"))
    if len(parties) > 1:
        parties.sort(key=_is_publisher, reverse=True)
    record.publisher = next(filter(None, map(_organisation, parties)), "")
    counts = {"CI_OnlineResource": 0, "MD_BrowseGraphic": 0}
    paths: dict[Element | None, tuple[str, ...]] = {root: (), None: ()}
    for found in root.iter("{*}CI_OnlineResource", "{*}MD_BrowseGraphic"):
        name, path = local_name(found), _path(found.getparent(), paths)
        counts[name] += 1
        if _CITATIONS.isdisjoint(path):
            read = _links if name == "CI_OnlineResource" else _picture
            record.links += read(found, path, f"(.//{name})[{counts[name]}]")
    if kind is not None:
        _add_kind_of_service(record.links, _kind_of_service(kind))
    if starts_like_web_address(uri) and all(link.url != uri for link in record.links):
        record.links.append(RawLink(uri, "dataSetURI", function=Role.DOCUMENTATION))
    return record


def _title(fields: list[Element], root: Element) -> str:
    """A translation names its locale by an id, which is often no more than the language's code."""
    if not fields or next(fields[0].iterchildren("{*}PT_FreeText"), None) is None:
        return first_text(fields)
    locales = {
        locale.get("id"): _language(locale, "{*}languageCode", "{*}language") for locale in root.iter("{*}PT_Locale")
    }
    own = _language(root, "{*}language") or "".join(
        _language(at, "{*}language") for at in root.iterfind("{*}defaultLocale/*")
    )
    translations = [("", first_text(fields[0].iterchildren("{*}CharacterString", "{*}Anchor")))]
    for text in fields[0].iter("{*}LocalisedCharacterString"):
        locale = text.get("locale", "").lstrip("#")
        translations.append((locales.get(locale) or locale.removeprefix("locale-"), first_text([text])))
    return in_language(translations, own)


def _access_rights(constraints: Element) -> list[str]:
    """The codes that limit access. `otherRestrictions` only says that the words beside it do."""
    codes = list(map(_code, constraints.iter("{*}accessConstraints")))
    others = constraints.iter("{*}otherConstraints") if "otherrestrictions" in codes else ()
    return [code for code in codes if code != "otherrestrictions"] + [
        word for field in others for word in _words(field)
    ]


def _language(parent: Element, *tags: str) -> str:
    return _code(next(parent.iterchildren(*tags), None))


def _fields(parent: Element, *tags: str) -> list[Element]:
    """The properties of the object in a property. This is the path `*/tag`, but faster."""
    return [field for child in parent for field in child.iterchildren(*tags)]


def _add_kind_of_service(links: list[RawLink], kind: str) -> None:
    """A service's record may give its address among its distributions, with no protocol."""
    operated = {link.url.rstrip("?&"): link.context for link in links if "connectPoint" in link.place}
    for link in links:
        if link.role is None and not link.context:
            link.hint, link.context = kind, operated.get(link.url.rstrip("?&"), "")


def _is_publisher(party: Element) -> bool:
    return _code(next(iter(_fields(party, "{*}role")), None)) == "publisher"


def _organisation(party: Element) -> str:
    name = first_text(_fields(party, "{*}organisationName"))
    return name or text_at(party, "*/{*}party/{*}CI_Organisation/{*}name")


def _path(element: Element | None, known: dict[Element | None, tuple[str, ...]]) -> tuple[str, ...]:
    """The properties from the record's root to an element, without the classes, whose names start with a capital."""
    if element not in known and element is not None:
        name, above = local_name(element), _path(element.getparent(), known)
        known[element] = (*above, name) if name[:1].islower() else above
    return known[element]


def _links(resource: Element, path: tuple[str, ...], locator: str) -> Iterator[RawLink]:
    fields = {local_name(field): field for field in resource}
    # A service's operations say what kind it is, and their names are not layers.
    is_operation = "connectPoint" in path
    for url in _urls(fields.get("linkage")):
        if "metadataExtensionInfo" in path and url.endswith(".xsd"):  # the extension's schema, not a document
            continue
        names = _words(fields.get("name"))
        yield RawLink(
            url,
            "/".join(path),
            _role(path),
            protocol=" ".join(_words(fields.get("protocol"))),
            name=names[0] if names else "",
            function=FUNCTIONS.get(_code(fields.get("function"))),
            usual_role=Role.SERVICE if is_operation else None,
            context=_kind_of_service(resource) if is_operation else " ".join(_words(fields.get("applicationProfile"))),
            name_is_title=is_operation,
            locator=f"{locator}/linkage",
        )


def _role(path: tuple[str, ...]) -> Role | None:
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


def _picture(graphic: Element, path: tuple[str, ...], locator: str) -> Iterator[RawLink]:
    fields = {local_name(field): field for field in graphic}
    if "linkage" in fields and text_at(graphic, "{*}linkage/*/{*}linkage"):  # then the file name is only a name
        return
    name, kind = (first_text([fields[key]]) if key in fields else "" for key in ("fileDescription", "fileType"))
    place, locator = "/".join([*path, "fileName"]), f"{locator}/fileName"
    for url in _urls(fields.get("fileName")):
        yield RawLink(url, place, Role.THUMBNAIL, name=name, format=kind, name_is_title=True, locator=locator)


def _parts(field: Element | None) -> Iterable[Element]:
    """A field and all within it. Most have one child and no more, and `iter` is slow to start."""
    if field is None:
        return ()
    return (field, child) if len(field) == 1 and not len(child := field[0]) else field.iter()


def _urls(field: Element | None) -> list[str]:
    """A field's URLs, one for each language."""
    urls = ((part.get("src") or part.get(_HREF) or part.text) if part.keys() else part.text for part in _parts(field))
    return [trimmed for url in urls if url and (trimmed := url.strip())]


def _words(field: Element | None) -> list[str]:
    """A field's texts, and the codes or anchors that stand for them."""
    words = []
    for part in _parts(field):
        for word in (part.text, part.get(_HREF), part.get("codeListValue")) if part.keys() else (part.text,):
            if word and (word := word.strip()):
                words.append(word)
    return words


def _code(field: Element | None) -> str:
    code = None if field is None or not len(field) else field[0]
    return "" if code is None else (code.get("codeListValue") or code.text or "").strip().lower().partition(".")[0]


ISO = XmlFormat(is_iso, read_iso, priority=1)

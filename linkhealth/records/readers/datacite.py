"""DataCite's metadata schema, in XML and in JSON. A record's DOI leads to its landing page."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from linkhealth.domain.enums import Role
from linkhealth.records.formats import JsonFormat, XmlFormat
from linkhealth.records.json_fields import Fields, inner, located, objects, text, texts
from linkhealth.records.languages import in_language, text_in_language
from linkhealth.records.parsing import Element, local_name, text_at
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.url_fields import starts_like_url

_DOI = re.compile(r"(?:doi:|https?://(?:dx\.)?doi\.org/)?(10\.\d+/.+)", re.I)
_IDENTIFIERS = ("alternateIdentifier", "relatedIdentifier")
_PARTS = ("HasPart", "IsIdenticalTo")  # these relations may lead to the data, and the others lead to other works


def is_datacite_xml(element: Element) -> bool:
    """OpenAIRE's profile has a root of its own, with DataCite's elements in it."""
    return local_name(element) == "resource" and any("datacite.org/schema" in str(child.tag) for child in element)


def read_datacite_xml(root: Element) -> RawRecord:
    titles = [title for title in root.iterfind("{*}titles/{*}title") if not title.get("titleType")]
    title = text_in_language(titles, text_at(root, "{*}language")) or text_at(root, "{*}titles")
    record = _record(text_at(root, "{*}identifier"), title, text_at(root, "{*}publisher"), "identifier[1]")
    rights = (word for field in root.iter("{*}rights") for word in (field.text, field.get("rightsURI")))
    record.rights = "; ".join(filter(None, rights))
    for name in _IDENTIFIERS:
        for number, field in enumerate(root.iter(f"{{*}}{name}"), 1):
            kind, relation = field.get(f"{name}Type", ""), field.get("relationType", "")
            record.links += _related(field.text or "", name, kind, relation, f"(.//{name})[{number}]")
    for number, file in enumerate(root.iterchildren("{*}file"), 1):
        kind = file.get("mimeType", "")
        record.links.append(RawLink(file.text or "", "file", Role.DOWNLOAD, format=kind, locator=f"file[{number}]"))
    return record


def is_datacite_json(fields: Fields) -> bool:
    about = inner(fields, "attributes") or fields  # the REST API wraps each record
    return "titles" in about and ("doi" in about or "creators" in about)


def read_datacite_json(fields: Fields, _base_url: str) -> Iterator[RawRecord]:
    about, at = (inner(fields, "attributes"), "/attributes") if inner(fields, "attributes") else (fields, "")
    titles = [title for title in objects(about["titles"]) if not title.get("titleType")] or objects(about["titles"])
    title = in_language(((text(each, "lang"), text(each, "title")) for each in titles), text(about, "language"))
    publisher = text(inner(about, "publisher"), "name") or text(about, "publisher")
    record = _record(text(about, "doi", "id"), title, publisher, f"{at}/doi")
    words = (text(field, name) for field in objects(about.get("rightsList")) for name in ("rights", "rightsUri"))
    record.rights = "; ".join(filter(None, words))
    record.landing_page = text(about, "url") or record.landing_page
    record.links.append(RawLink(text(about, "url"), "url", Role.DOCUMENTATION, locator=f"{at}/url"))
    for url in texts(about.get("contentUrl")):
        record.links.append(RawLink(url, "contentUrl", function=Role.DOWNLOAD, locator=f"{at}/contentUrl"))
    for name in _IDENTIFIERS:
        for locator, field in located(about, f"{name}s", at):
            kind, relation = text(field, f"{name}Type"), text(field, "relationType")
            record.links += _related(text(field, name), name, kind, relation, f"{locator}/{name}")
    yield record


def _record(identifier: str, title: str, publisher: str, locator: str) -> RawRecord:
    doi = _DOI.fullmatch(identifier)
    page = identifier if starts_like_url(identifier) else ""
    if doi and not page:
        page = f"https://doi.org/{quote(doi[1], safe='/:;()', errors='replace')}"
    links = [RawLink(page, "identifier", Role.DOCUMENTATION, raw_url=identifier, locator=locator)] if page else []
    return RawRecord(doi[1].lower() if doi else identifier, title, links, publisher, landing_page=page)


def _related(url: str, place: str, kind: str, relation: str, locator: str) -> Iterator[RawLink]:
    if kind.upper() in ("URL", "PURL"):
        yield RawLink(url, place, function=None if relation in _PARTS else Role.DOCUMENTATION, locator=locator)


DATACITE_XML = XmlFormat(is_datacite_xml, read_datacite_xml)
DATACITE_JSON = JsonFormat(is_datacite_json, read_datacite_json)

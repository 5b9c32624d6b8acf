"""THREDDS client catalogues. A dataset's addresses are its path, joined to the base of each of its services."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import quote

from linkhealth.domain.enums import Role
from linkhealth.records.extra_links import with_extra_links, xml_fields
from linkhealth.records.formats import FileFormat, FileStart
from linkhealth.records.parsing import Element, PassedOverError, text_at
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.syntax import xml_root_name
from linkhealth.records.url_fields import resolved

_HREF, _TITLE = "{http://www.w3.org/1999/xlink}href", "{http://www.w3.org/1999/xlink}title"
# Other services, such as subsetting and ISO, give forms and metadata that the server makes from the same file.
_ROLES = dict.fromkeys(("httpserver", "http", "ftp"), Role.DOWNLOAD) | dict.fromkeys(
    ("opendap", "dods", "wms", "wcs"), Role.SERVICE
)


def is_thredds(head: bytes) -> bool:
    return xml_root_name(head) == "catalog" and b"thredds/InvCatalog" in head


def referenced_catalogues(root: Element, url: str) -> list[str]:
    return [resolved(href, url) for reference in root.iter("{*}catalogRef") if (href := reference.get(_HREF))]


def read_thredds(root: Element, url: str) -> Iterator[RawRecord]:
    services = {service.get("name", ""): service for service in root.iter("{*}service")}
    for parent in (root, *root.iter("{*}dataset")):
        inherited = _inherited(parent) if parent.find("{*}dataset") is not None else []
        for dataset in parent.iterchildren("{*}dataset"):
            holders = [dataset, *dataset.iterchildren("{*}metadata"), *inherited]
            links = [*_accesses(dataset, holders, services), *_documents(dataset)]
            for link in links:
                link.resolve(url)
            if links:
                key = dataset.get("ID") or dataset.get("urlPath") or f"{url}#{dataset.get('name', '')}"
                record = RawRecord(key, dataset.get("name", ""), links, _first(holders, "{*}publisher/{*}name"))
                record.rights = "restricted" if dataset.get("restrictAccess") else ""
                yield with_extra_links(record, xml_fields(dataset) if dataset.find("{*}dataset") is None else ())


def _inherited(parent: Element) -> list[Element]:
    """The metadata that a dataset's children take from it and from those above it, nearest first."""
    return [
        held for above in (parent, *parent.iterancestors()) for held in above.iterfind("{*}metadata[@inherited='true']")
    ]


def _first(holders: list[Element], path: str) -> str:
    return next(filter(None, (text_at(holder, path) for holder in holders)), "")


def _accesses(dataset: Element, holders: list[Element], services: dict[str, Element]) -> Iterator[RawLink]:
    default = dataset.get("serviceName") or _first(holders, "{*}serviceName")
    for access in (dataset, *dataset.iterchildren("{*}access")):
        path, named = access.get("urlPath"), services.get(access.get("serviceName") or default)
        if not path or path.endswith("latest.xml"):
            continue
        # A compound service holds others. A dataset that names none is tried with all that the catalogue has.
        for service in services.values() if named is None else named.iter("{*}service"):
            if role := _ROLES.get((kind := service.get("serviceType", "")).lower()):
                url = service.get("base", "") + quote(path, safe="/:%?&=+,@") + service.get("suffix", "")
                protocol = kind.replace("DODS", "OPeNDAP") if role is Role.SERVICE else ""
                yield RawLink(url, f"access/{kind}", role, protocol, raw_url=path)


def _documents(dataset: Element) -> Iterator[RawLink]:
    for document in (*dataset.iterfind("{*}documentation"), *dataset.iterfind("{*}metadata/{*}documentation")):
        if url := document.get(_HREF):
            yield RawLink(url, "documentation", Role.DOCUMENTATION, name=document.get(_TITLE, ""), name_is_title=True)


def _refuse(_start: FileStart, _stream: IO[bytes]) -> Iterator[RawRecord]:
    raise PassedOverError("it is a THREDDS catalogue, whose links need its server; give its URL")


THREDDS_FILE = FileFormat(lambda start: b"InvCatalog" in start.head[:2000] and is_thredds(start.head), _refuse)

"""CKAN packages, and DKAN's imitation of them."""

from collections.abc import Iterator

from linkhealth.domain.enums import Role
from linkhealth.records.formats import JsonFormat
from linkhealth.records.json_fields import Fields, inner, located, objects, text
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.readers.iso import FUNCTIONS
from linkhealth.records.url_fields import resolved

_RESOURCE_TYPES = {
    "api": Role.SERVICE,
    "service": Role.SERVICE,
    "doc": Role.DOCUMENTATION,
    "documentation": Role.DOCUMENTATION,
    "metadata": Role.DOCUMENTATION,
}


def is_ckan(fields: Fields) -> bool:
    has_resources = isinstance(fields.get("resources"), list) or "metadata_modified" in fields
    return has_resources and ("id" in fields or "name" in fields)


def read_ckan(package: Fields, base_url: str) -> Iterator[RawRecord]:
    if package.get("state") == "deleted":
        return
    extras = {text(extra, "key"): extra.get("value") for extra in objects(package.get("extras"))}
    fields = inner(package, "extras") | extras | package  # the first API gave extras as one object
    resources = located(package, "resources")
    links = [_link(resource, at, base_url) for at, resource in resources if resource.get("state") != "deleted"]
    links.append(RawLink(text(package, "url"), "url", Role.DOCUMENTATION, locator="/url"))
    links.append(RawLink(text(fields, "graphic-preview-file"), "extras/graphic-preview-file", Role.THUMBNAIL))
    yield RawRecord(
        text(package, "id", "name"),
        text(package, "title", "title_translated", "name"),
        [link for link in links if link.url],
        text(inner(package, "organization"), "title", "name") or text(fields, "publisher_name", "publisher"),
        text(fields, "maintainer_email", "contact_email", "contact-email", "author_email"),
        text(package, "ckan_url", "url"),
    )


def _link(resource: Fields, at: str, base_url: str) -> RawLink:
    url = text(resource, "url", "download_url", "access_url")
    protocol = text(resource, "resource_locator_protocol", "protocol")  # of a package harvested from ISO
    function = FUNCTIONS.get(text(resource, "resource_locator_function").lower())
    return RawLink(
        resolved(url, base_url) if url.startswith("/") else url,
        "resources/url",
        protocol=protocol,
        layer=text(resource, "wms_layer", "wfs_layer"),
        name=text(resource, "name"),
        format=text(resource, "format", "mimetype"),
        function=function or _RESOURCE_TYPES.get(text(resource, "resource_type").lower()),
        usual_role=Role.DOWNLOAD,
        name_is_title=not protocol,
        raw_url=url if url.startswith("/") else "",
        locator=text(resource, "id") or at,
    )


CKAN = JsonFormat(is_ckan, read_ckan, priority=1)

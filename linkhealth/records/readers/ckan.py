"""CKAN packages, and DKAN's imitation of them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from linkhealth.domain.enums import Role
from linkhealth.errors import InputError
from linkhealth.records.formats import JsonFormat
from linkhealth.records.json_fields import Fields, inner, located, objects, text, texts, translations
from linkhealth.records.languages import in_language
from linkhealth.records.parsing import parse_json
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
    links = [
        link
        for at, resource in resources
        if resource.get("state") != "deleted"
        for link in _links(resource, at, base_url)
    ]
    links.append(RawLink(text(package, "url"), "url", Role.DOCUMENTATION, locator="/url"))
    links.append(RawLink(text(fields, "graphic-preview-file"), "extras/graphic-preview-file", Role.THUMBNAIL))
    yield RawRecord(
        text(package, "id", "name"),
        _title(package),
        [link for link in links if link.url],
        text(inner(package, "organization"), "title", "name") or text(fields, "publisher_name", "publisher"),
        text(fields, "maintainer_email", "contact_email", "contact-email", "author_email"),
        text(package, "ckan_url", "url"),
        rights="private" if package.get("private") is True else text(fields, "access_rights", "accessLevel"),
        frequency=text(fields, "frequency", "update_frequency", "accrualPeriodicity", "frequency-of-update"),
    )


def _title(package: Fields) -> str:
    titles = [("", text(package, "title")), *translations(inner(package, "title_translated"))]
    return in_language(titles) or text(package, "name")


def _links(resource: Fields, at: str, base_url: str) -> Iterator[RawLink]:
    """A resource that came from DCAT has further addresses, which may differ from its `url`."""
    link = _link(resource, at, base_url)
    download, access = text(resource, "download_url"), text(resource, "access_url")
    if download not in ("", link.url, link.raw_url):  # then `url` is the way to it, and its format is the download's
        yield replace(link, usual_role=None, format="")
        yield replace(link, url=download, raw_url="", place="resources/download_url", function=Role.DOWNLOAD)
    else:
        yield link
    if access not in ("", link.url, link.raw_url, download):
        yield replace(link, url=access, raw_url="", place="resources/access_url", usual_role=None, format="")
    services = resource.get("access_services")
    with suppress(InputError):  # ckanext-dcat writes them as JSON inside a text
        services = parse_json(services) if isinstance(services, str) else services
    for service in objects(services):
        for url in texts(service.get("endpoint_url")):
            name, standards = text(service, "title"), " ".join(texts(service.get("conforms_to")))
            place = "resources/access_services"
            yield RawLink(url, place, Role.SERVICE, standards, name=name, name_is_title=True, locator=link.locator)


def _link(resource: Fields, at: str, base_url: str) -> RawLink:
    field = next((name for name in ("url", "download_url", "access_url") if text(resource, name)), "url")
    url = text(resource, field)
    protocol = text(resource, "resource_locator_protocol", "protocol")  # of a package harvested from ISO
    function = FUNCTIONS.get(text(resource, "resource_locator_function").lower())
    return RawLink(
        resolved(url, base_url) if url.startswith("/") else url,
        f"resources/{field}",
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

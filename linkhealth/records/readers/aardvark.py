"""OpenGeoMetadata: Aardvark, and GeoBlacklight 1.0 before it."""

from collections.abc import Iterator

from linkhealth.domain.enums import Role
from linkhealth.errors import InputError
from linkhealth.records.formats import JsonFormat
from linkhealth.records.json_fields import Fields, located, pointer, text, texts
from linkhealth.records.parsing import parse_json
from linkhealth.records.raw import RawLink, RawRecord

_MARKS = ("dct_references_s", "gbl_mdVersion_s", "geoblacklight_version", "dct_title_s", "dc_title_s")
# Roles by a part of the reference's URI. Other references are metadata in some standard, or pages about the data.
_ROLES = {
    "schema.org/downloadurl": Role.DOWNLOAD,
    "schema.org/downloadaction": Role.DOWNLOAD,
    "cog-spec": Role.DOWNLOAD,
    "pmtiles": Role.DOWNLOAD,
    "openindexmaps": Role.DOWNLOAD,
    "geojson.org": Role.DOWNLOAD,
    "schema.org/thumbnailurl": Role.THUMBNAIL,
    "schema.org/image": Role.THUMBNAIL,
    "servicetype": Role.SERVICE,
    "iiif.io/api": Role.SERVICE,
    "tile": Role.SERVICE,
}


def is_aardvark(fields: Fields) -> bool:
    return any(mark in fields for mark in _MARKS)


def read_aardvark(fields: Fields, _base_url: str) -> Iterator[RawRecord]:
    links = list(_links(fields))
    yield RawRecord(
        text(fields, "id", "layer_slug_s", "dc_identifier_s", "uuid"),
        text(fields, "dct_title_s", "dc_title_s"),
        links,
        text(fields, "dct_publisher_sm", "dc_publisher_s", "dc_publisher_sm", "schema_provider_s", "dct_provenance_s"),
        landing_page=next((link.url for link in links if link.place.endswith("schema.org/url")), ""),
        rights=text(fields, "dct_accessRights_s", "dc_rights_s"),
    )


def _links(fields: Fields) -> Iterator[RawLink]:
    layer = text(fields, "gbl_wxsIdentifier_s", "layer_id_s")
    references = _references(fields)
    for uri, value in references.items():
        place, at = f"dct_references_s/{uri}", pointer("/dct_references_s", uri)
        role = next((role for part, role in _ROLES.items() if part in uri.lower()), Role.DOCUMENTATION)
        kind = text(fields, "dct_format_s", "dc_format_s") if uri.endswith("downloadUrl") else ""
        for url in texts(value):
            protocol = uri if role is Role.SERVICE else ""
            yield RawLink(url, place, role, protocol, layer if "/ogc/" in uri else "", format=kind, locator=at)
        for at, download in located(references, uri, "/dct_references_s"):
            yield RawLink(
                text(download, "url"), place, role, name=text(download, "label"), name_is_title=True, locator=at
            )


def _references(fields: Fields) -> Fields:
    """The record's references, which Aardvark writes as JSON inside a text."""
    value = fields.get("dct_references_s") or {}
    try:
        references = parse_json(value) if isinstance(value, str) else value
    except InputError as error:
        raise InputError(f"dct_references_s: {error}") from None
    if not isinstance(references, dict):
        raise InputError("dct_references_s is not a JSON object")
    return references


AARDVARK = JsonFormat(is_aardvark, read_aardvark, priority=2)

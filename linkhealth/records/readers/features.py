"""OGC API Records and STAC, which are both GeoJSON features or collections with typed links."""

import re
from collections.abc import Iterator

from linkhealth.domain.enums import Role
from linkhealth.domain.urls import is_web_or_ftp, last_segment
from linkhealth.records.formats import JsonFormat
from linkhealth.records.json_fields import Fields, inner, located, objects, pointer, text, texts
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.url_fields import resolved, starts_like_url

_NAVIGATION = frozenset(
    """self root parent child collection next prev previous first last up alternate canonical conformance profile type
    queryables sortables schema aggregate aggregations derived_from source latest-version predecessor-version
    successor-version""".split()
)
_RELATIONS = {
    **dict.fromkeys(("enclosure", "download", "data", "archives", "items"), Role.DOWNLOAD),
    **dict.fromkeys(("service", "xyz", "tilejson", "wms", "wmts"), Role.SERVICE),
    **dict.fromkeys(("preview", "icon", "thumbnail"), Role.THUMBNAIL),
}
_SERVICE_TEMPLATE = re.compile(r"\{z\}|\{tilematrix\}|[?&]service=w", re.I)  # these are checked without their blanks
_ACCESS = re.compile(r"^(?:data(?:set)? )?(?:access|download)\b", re.I)
_OPEN_RELATIONS = ("", "item", "describes")  # they lead to the resource, whatever it is
_ASSET_ROLES = {"data": Role.DOWNLOAD, "thumbnail": Role.THUMBNAIL, "metadata": Role.DOCUMENTATION}


def is_feature_record(fields: Fields) -> bool:
    """Whether it is a record, rather than a page of records, a catalogue that leads to them, or a feature of data."""
    if "features" in fields or "collections" in fields:
        return False
    if "stac_version" in fields or "assets" in fields:
        return "id" in fields and not {"assets", "extent", "properties"}.isdisjoint(fields)
    if fields.get("type") == "Feature":
        described = inner(fields, "properties").keys() >= {"title", "type"}
        return described or "links" in fields or "conformsTo" in fields
    return "id" in fields and "links" in fields and not {"extent", "itemType", "title"}.isdisjoint(fields)


def read_feature(fields: Fields, base_url: str) -> Iterator[RawRecord]:
    about = fields | inner(fields, "properties")
    given = dict([*located(fields, "links"), *_properties(fields, "associations"), *located(fields, "linkTemplates")])
    if not base_url:  # in a dump, relative links only lead to its other files
        given = {at: link for at, link in given.items() if starts_like_url(text(link, "href", "uriTemplate"))}
        base_url = next(filter(is_web_or_ftp, _hrefs(list(given.values()), "self")), "")
    is_stac = "stac_version" in fields or "assets" in fields
    agents = dict([*_properties(fields, "contacts"), *_properties(fields, "providers")])
    links = [*_assets(fields), *_links(given, is_stac, fields.get("type") == "Feature"), *_party_links(agents)]
    if is_stac and not any(Role.DOWNLOAD in (link.role, link.function) for link in links):
        for link in links:  # a product whose data lies elsewhere has only this way to it
            if link.place == "links/via" and _ACCESS.search(link.name):
                link.function = Role.DOWNLOAD
    for link in links:
        link.resolve(base_url)
    key, collection = text(fields, "id"), text(fields, "collection")
    pages = _hrefs(
        [link for link in given.values() if text(link, "type") == "text/html"], "alternate", "canonical", "about"
    )
    mail = (text(box, "value") for party in agents.values() for box in objects(party.get("emails")))
    parties = sorted(agents.values(), key=lambda party: {"publisher", "producer"}.isdisjoint(texts(party.get("roles"))))
    yield RawRecord(
        f"{collection}/{key}" if key and collection else key,  # an item's id is unique only in its collection
        text(about, "title") or key,
        links,
        text(parties[0], "organization", "name") if parties else text(about, "publisher"),
        next(filter(None, mail), ""),
        resolved(pages[0], base_url) if pages else "",
        rights=text(about, "accessRights", "rights"),
    )


def _properties(fields: Fields, name: str) -> Iterator[tuple[str, Fields]]:
    """The objects in a field that a feature has among its properties, and a collection at its top."""
    properties = inner(fields, "properties")
    return located(properties, name, "/properties") if name in properties else located(fields, name)


def _hrefs(links: list[Fields], *relations: str) -> list[str]:
    return [text(link, "href") for link in links if text(link, "rel") in relations]


def _assets(fields: Fields) -> Iterator[RawLink]:
    assets = inner(fields, "assets")
    for key in assets:
        for at, asset in located(assets, key, "/assets"):
            purposes = texts(asset.get("roles")) or [key.lower()]
            role = next((role for word, role in _ASSET_ROLES.items() if word in purposes), Role.DOWNLOAD)
            name, kind = text(asset, "title") or key, text(asset, "type")
            if "overview" in purposes and kind in ("image/png", "image/jpeg"):
                role = Role.THUMBNAIL
            mirrors = {pointer(f"{at}/alternate", mirror): copy for mirror, copy in inner(asset, "alternate").items()}
            for locator, copy in ({at: asset} | mirrors).items():
                if isinstance(copy, dict):
                    url, place = text(copy, "href"), f"assets/{key}"
                    yield RawLink(url, place, role, name=name, format=kind, name_is_title=True, locator=locator)


def _links(links: dict[str, Fields], is_stac: bool, is_one_record: bool) -> Iterator[RawLink]:
    for at, link in links.items():
        relation, kind = last_segment(text(link, "rel").lower()), text(link, "type")
        lists_records = relation == "item" and (is_stac or ("json" in kind and not is_one_record))
        if relation in _NAVIGATION or lists_records or (is_stac and relation in ("items", "search")):
            continue
        url = text(link, "href", "uriTemplate")
        is_template = link.get("templated") is True or "uriTemplate" in link
        if text(link, "method").upper() == "POST" or (is_template and not _SERVICE_TEMPLATE.search(url)):
            continue  # it cannot be visited as it stands
        function = None if relation in _OPEN_RELATIONS else _RELATIONS.get(relation, Role.DOCUMENTATION)
        if function is Role.THUMBNAIL and kind == "text/html":
            function = Role.DOCUMENTATION
        # Catalogues made from ISO records put the protocol where the media type belongs.
        is_media_type = "/" in kind and ":" not in kind
        yield RawLink(
            url,
            f"links/{relation}".rstrip("/"),
            function if function is Role.THUMBNAIL else None,
            protocol=text(link, "protocol") or ("" if is_media_type else kind),
            layer=",".join(texts(link.get("wms:layers")) or texts(link.get("wmts:layer"))[:1]),
            name=text(link, "name", "title"),
            format=kind if is_media_type else "",
            function=function,
            context=relation,
            name_is_title="name" not in link,
            locator=at,
        )


def _party_links(parties: dict[str, Fields]) -> Iterator[RawLink]:
    for at, party in parties.items():
        if url := text(party, "url"):
            yield RawLink(
                url, "providers/url", Role.PUBLISHER, name=text(party, "name"), name_is_title=True, locator=at
            )
        for locator, link in located(party, "links", at):
            yield RawLink(text(link, "href"), "contacts/links", Role.PUBLISHER, locator=locator)


FEATURE = JsonFormat(is_feature_record, read_feature)

"""OGC API Records and STAC, which are both GeoJSON features or collections with typed links."""

import re
from collections.abc import Iterator

from linkhealth.domain.enums import Role
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.readers.json_fields import Fields, inner, objects, text, texts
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
_OPEN_RELATIONS = ("", "item", "describes")  # they lead to the resource, whatever it is
_ASSET_ROLES = {"data": Role.DOWNLOAD, "thumbnail": Role.THUMBNAIL, "metadata": Role.DOCUMENTATION}


def is_feature_record(fields: Fields) -> bool:
    """Unlike a page of them, a STAC catalogue that only leads to them, or a feature that is just data."""
    if "features" in fields or "collections" in fields:
        return False
    if "stac_version" in fields or "assets" in fields:
        return "id" in fields and not {"assets", "extent", "properties"}.isdisjoint(fields)
    if fields.get("type") == "Feature":
        described = inner(fields, "properties").keys() >= {"title", "type"}
        return described or "links" in fields or "conformsTo" in fields
    return "id" in fields and "links" in fields and not {"extent", "itemType", "title"}.isdisjoint(fields)


def read_feature(fields: Fields, base_url: str) -> RawRecord:
    about = fields | inner(fields, "properties")
    given = objects(fields.get("links")) + objects(about.get("associations")) + objects(fields.get("linkTemplates"))
    if not base_url:  # then relative links only lead about the dump
        given = [link for link in given if starts_like_url(text(link, "href", "uriTemplate"))]
        base_url = next(filter(is_web_or_ftp, _hrefs(given, "self")), "")
    is_stac = "stac_version" in fields or "assets" in fields
    parties = objects(about.get("contacts")) + objects(about.get("providers"))
    links = [*_assets(fields), *_links(given, is_stac, fields.get("type") == "Feature"), *_party_links(parties)]
    for link in links:
        link.url = resolved(link.url, base_url)
    key, collection = text(fields, "id"), text(fields, "collection")
    pages = _hrefs([link for link in given if text(link, "type") == "text/html"], "alternate", "canonical", "about")
    mail = (text(box, "value") for party in parties for box in objects(party.get("emails")))
    parties = sorted(parties, key=lambda party: {"publisher", "producer"}.isdisjoint(texts(party.get("roles"))))
    return RawRecord(
        f"{collection}/{key}" if key and collection else key,  # an item's id is unique only in its collection
        text(about, "title") or key,
        links,
        text(parties[0], "organization", "name") if parties else text(about, "publisher"),
        next(filter(None, mail), ""),
        resolved(pages[0], base_url) if pages else "",
    )


def _hrefs(links: list[Fields], *relations: str) -> list[str]:
    return [text(link, "href") for link in links if text(link, "rel") in relations]


def _assets(fields: Fields) -> Iterator[RawLink]:
    for key, value in inner(fields, "assets").items():
        for asset in objects(value):
            purposes = texts(asset.get("roles")) or [key.lower()]
            role = next((role for word, role in _ASSET_ROLES.items() if word in purposes), Role.DOWNLOAD)
            name, kind = text(asset, "title") or key, text(asset, "type")
            if "overview" in purposes and kind in ("image/png", "image/jpeg"):
                role = Role.THUMBNAIL
            for copy in [asset, *objects(list(inner(asset, "alternate").values()))]:
                yield RawLink(text(copy, "href"), f"assets/{key}", role, name=name, format=kind, name_is_title=True)


def _links(links: list[Fields], is_stac: bool, is_one_record: bool) -> Iterator[RawLink]:
    for link in links:
        relation, kind = text(link, "rel").lower().rpartition("/")[2], text(link, "type")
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
        )


def _party_links(parties: list[Fields]) -> Iterator[RawLink]:
    for party in parties:
        if url := text(party, "url"):
            yield RawLink(url, "providers/url", Role.PUBLISHER, name=text(party, "name"), name_is_title=True)
        for link in objects(party.get("links")):
            yield RawLink(text(link, "href"), "contacts/links", Role.PUBLISHER)

"""DCAT with its profiles (DCAT-AP, GeoDCAT-AP, data.json), and schema.org's Dataset, which was modelled on it."""

from collections.abc import Iterator

from linkhealth.domain import ogc
from linkhealth.domain.enums import Role
from linkhealth.domain.urls import last_segment, without_query
from linkhealth.records.extra_links import with_extra_links
from linkhealth.records.options import reading_options
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.readers.graph import Graph, is_blank

_PAGES = ("landingPage", "page", "documentation", "describedBy", "references", "url")
_PICTURES = ("thumbnail", "thumbnailUrl", "depiction", "image")
_AGENTS = ("publisher", "contactPoint", "creator", "maintainer")
_FORMATS = ("format", "mediatype", "encodingformat")
_URL_PROPERTIES = ("url", "contenturl", "hasvalue", "accessurl", "downloadurl")  # of a page that is described in full
_ADDRESSES = ("accessurl", "downloadurl", "contenturl", "endpointurl", "url")
_RIGHTS = ("accesslevel", "accessrights", "conditionsofaccess", "rights")
_STANDARDS = ("conformsto", "protocol", "serviceprotocol")


def read_dcat(graph: Graph) -> Iterator[RawRecord]:
    publishers = {catalogue: graph.values(catalogue, "publisher") for catalogue in graph.having("dataset")}
    listed = {node: agents for catalogue, agents in publishers.items() for node in graph.values(catalogue, "dataset")}
    # A service is a record of its own, unless it is only described as the way to a distribution.
    access_services = {node for user in graph.having("accessservice") for node in graph.values(user, "accessservice")}
    access_services -= {node for catalogue in graph.having("service") for node in graph.values(catalogue, "service")}
    services = [node for node in graph.of_type("dataservice") if node not in access_services]
    total = 0 if all(node in graph for node in listed) else len(listed)  # a document that is cut short lists more
    for node in dict.fromkeys(dataset_nodes(graph) + services):
        record = _record(graph, node)
        if record.title or record.links or graph.text(node, "identifier"):  # else it is only mentioned here
            for agent in listed.get(node, [])[:1]:
                record.publisher = record.publisher or graph.title(agent)
                record.links += _links_in_role(graph, agent, "catalog/publisher/", ("homepage",), Role.PUBLISHER)
            record.search_total = total
            yield with_extra_links(record, _extra_fields(graph, node))


def _extra_fields(graph: Graph, node: str) -> Iterator[tuple[str, str, str]]:
    for part in (node, *graph.values(node, "distribution")):
        for name in reading_options().extra_fields:
            yield from ((name, value, name) for value in graph.values(part, name))


def dataset_nodes(graph: Graph) -> list[str]:
    listed = (node for catalogue in graph.having("dataset") for node in graph.values(catalogue, "dataset"))
    return [*graph.of_type("dataset", "datasetseries"), *graph.having("distribution"), *listed]


def _record(graph: Graph, node: str) -> RawRecord:
    publishers = graph.values(node, "publisher", "creator")
    mailboxes = (graph.values(agent, "hasemail", "mbox", "email") for agent in graph.values(node, "contactpoint"))
    return RawRecord(
        _key(graph, node),
        graph.title(node),
        list(_links(graph, node)),
        next((name for agent in publishers if (name := _label(graph, agent)) and "://" not in name), ""),
        " ".join(graph.text(box, "hasvalue") or box for boxes in mailboxes for box in boxes),
        next(iter(_urls(graph, node, "landingpage")), "") or graph.text(node, "url"),
        rights="; ".join(_label(graph, value) for value in graph.values(node, *_RIGHTS)),
        frequency=_label(graph, graph.text(node, "accrualperiodicity")),
        is_partial=any(part not in graph for part in graph.values(node, "distribution")),
    )


def _key(graph: Graph, node: str) -> str:
    """The key is the least identifier, as their order may vary. A bare number is unique only locally."""
    identifiers = (graph.text(value, "value") or value for value in graph.values(node, "identifier"))
    identifier = min((text for text in identifiers if not is_blank(text)), default="")
    return identifier if is_blank(node) or (identifier and not identifier.isdigit()) else node


def _links(graph: Graph, node: str) -> Iterator[RawLink]:
    landing_pages = _urls(graph, node, "landingpage")
    for number, distribution in enumerate(graph.values(node, "distribution"), 1):
        for link in _distribution(graph, distribution, landing_pages):
            link.locator = link.place.replace("distribution", f"distribution[{number}]", 1)
            yield link
    yield from _service(graph, node, "")
    yield from _links_in_role(graph, node, "", _PAGES, Role.DOCUMENTATION)
    yield from _links_in_role(graph, node, "", _PICTURES, Role.THUMBNAIL)
    for relation in _AGENTS:
        for agent in graph.values(node, relation.lower()):
            yield from _links_in_role(graph, agent, f"{relation}/", ("homepage", "hasURL", "url"), Role.PUBLISHER)


def _distribution(graph: Graph, node: str, landing_pages: list[str]) -> Iterator[RawLink]:
    services = graph.values(node, "accessservice")
    kinds = [_label(graph, value) for value in graph.values(node, *_FORMATS)]
    standards = [value for described in (node, *services) for value in _standards(graph, described)]
    endpoints = {url for service in services for url in _urls(graph, service, "endpointurl")}
    seen = set()
    for name in ("downloadURL", "contentUrl", "accessURL", "url"):
        for url in _urls(graph, node, name.lower()):
            if url not in seen:
                seen.add(url)
                serves = any(without_query(url) == without_query(endpoint) for endpoint in endpoints)
                if url in landing_pages and len(seen) > 1:  # DCAT allows that, but the format is then the download's
                    kinds = []
                yield RawLink(
                    url,
                    f"distribution/{name}",
                    name=graph.title(node),
                    format=_format_name(kinds[0]) if kinds else "",
                    function=Role.DOWNLOAD if name in ("downloadURL", "contentUrl") else None,
                    usual_role=Role.SERVICE if serves else Role.DOWNLOAD,
                    context=" ".join(kinds + (standards if serves else _standards(graph, node))),
                    name_is_title=True,
                )
    for service in services:
        yield from _service(graph, service, "distribution/accessService/")
    yield from _links_in_role(
        graph, node, "distribution/", ("page", "documentation", "describedBy"), Role.DOCUMENTATION
    )


def _service(graph: Graph, node: str, place: str) -> Iterator[RawLink]:
    descriptions = _urls(graph, node, "endpointdescription")
    for url in _urls(graph, node, "endpointurl"):
        link = RawLink(url, place + "endpointURL", Role.SERVICE, " ".join(_standards(graph, node)), name_is_title=True)
        link.name = graph.title(node)
        link.context = " ".join(ogc.parameters(description).get("service", "") for description in descriptions)
        yield link
    for url in descriptions:
        if "://" in url:  # it may as well be a description in words
            yield RawLink(url, place + "endpointDescription", function=Role.DOCUMENTATION)


def _links_in_role(graph: Graph, node: str, place: str, names: tuple[str, ...], role: Role) -> Iterator[RawLink]:
    for name in names:
        for url in _urls(graph, node, name.lower()):
            if name != "references" or "://" in url:
                yield RawLink(url, place + name, role, name=graph.title(url), name_is_title=True)


def _urls(graph: Graph, node: str, name: str) -> list[str]:
    """A property's URLs. An object that gives its address, as in DCAT-US 3, is only named by its own IRI."""
    urls = []
    for value in graph.values(node, name):
        if is_blank(value):
            urls += graph.values(value, *_URL_PROPERTIES)
        else:  # a distribution or a dataset may be named by its own address, and its other addresses are not this one's
            is_object = value in graph and name not in _ADDRESSES and value != node
            urls += (is_object and graph.values(value, "accessurl", "downloadurl")) or [value]
    return [url for url in urls if not is_blank(url)]


def _standards(graph: Graph, node: str) -> list[str]:
    values = graph.values(node, *_STANDARDS)
    return [word for value in values for word in (value, _label(graph, value)) if not is_blank(word)]


def _label(graph: Graph, value: str) -> str:
    """A value in words, whether it is a literal or a node."""
    label = graph.text(value, "name", "legalname", "fn", "organization-name", "value", "label", "preflabel", "title")
    return label or ("" if is_blank(value) else value)


def _format_name(kind: str) -> str:
    """A format by its name in a register, without the register's address."""
    return kind.rpartition("media-types/")[2] if "media-types/" in kind or "://" not in kind else last_segment(kind)

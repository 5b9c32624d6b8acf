"""CSW 2.0.2 catalogues, GeoNetwork's included."""

import re
from contextlib import suppress

from linkhealth.domain import ogc
from linkhealth.domain.urls import below
from linkhealth.errors import InputError
from linkhealth.records.syntax import xml_root_name
from linkhealth.sources.client import Client, Fetched, Request
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch

_CAPABILITIES = {"service": "CSW", "version": "2.0.2", "request": "GetCapabilities", "acceptVersions": "2.0.2"}
_GEONETWORK_PAGE = re.compile(r"(.*/(?:srv|[\w-]+(?=/[a-z]{3}/catalog\.search)))/[a-z]{3}/(?:catalog\.|main\.|home)")


def _by_url(client: Client, url: str) -> Harvest | None:
    query = ogc.parameters(url)
    service, request = query.get("service", "").lower(), query.get("request", "").lower()
    is_csw = request == "getrecords" or (service == "csw" and request != "getrecordbyid")
    return _harvest(client, client.fetch(_capabilities_request(url))) if is_csw else None


def _after_refusal(client: Client, url: str) -> Harvest | None:
    """Many a CSW refuses its bare URL. If this request fails too, the first error is the one to report."""
    with suppress(InputError):
        return _try(client, url)
    return None


def _by_page(client: Client, page: HomePage) -> Harvest | None:
    found = _GEONETWORK_PAGE.match(page.url)
    return _harvest(client, client.fetch(_capabilities_request(f"{found[1]}/eng/csw"))) if found else None


def _beside_page(client: Client, page: HomePage) -> Harvest | None:
    return _try(client, below(page.root, "csw")) or _try(client, below(page.root, "geonetwork/srv/eng/csw"))


def _try(client: Client, url: str) -> Harvest | None:
    fetched = try_fetch(client, _capabilities_request(url), _is_from_ows)
    return _harvest(client, fetched) if fetched and not fetched.is_html and _is_from_ows(fetched.body) else None


def _is_from_ows(body: bytes) -> bool:
    root = xml_root_name(body)
    return root == "Capabilities" or root.endswith("ExceptionReport")


def _capabilities_request(url: str) -> Request:
    return Request(ogc.request_url(ogc.endpoint(url, "csw"), _CAPABILITIES), "application/xml")


def _harvest(client: Client, capabilities: Fetched) -> Harvest:
    from linkhealth.sources.csw.search import harvest_csw  # OWSLib is slow to import

    client.insist_on_credentials(capabilities.url)
    return harvest_csw(client, capabilities)


CSW = CatalogueKind(
    by_url=_by_url,
    after_refusal=_after_refusal,
    by_answer=lambda client, fetched: _try(client, fetched.url) if _is_from_ows(fetched.body) else None,
    by_page=_by_page,
    at_page=lambda client, page: _try(client, page.url),
    beside_page=_beside_page,
    priority=1,  # before CKAN, whose portals may also serve a CSW
)

"""Fetches a service's capabilities: once, however many links share the service."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from linkhealth.domain import ogc
from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError, HostPaused
from linkhealth.net.request import RequestOptions
from linkhealth.net.response import Response
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.url import ParsedUrl
from linkhealth.net.visit import Visit
from linkhealth.probes.ogc_document import MOST_BYTES, ServiceDocument
from linkhealth.probes.results import error_from_text, require_success

PATIENCE = 10
XML = "application/xml, text/xml, */*;q=0.8"
VERSIONS = {  # the usual one first
    Protocol.WMS: ("1.3.0", "1.1.1"),
    Protocol.WFS: ("2.0.0", "1.1.0", "1.0.0"),
    Protocol.WCS: ("2.0.1", "1.1.1", "1.0.0"),
    Protocol.WMTS: ("1.0.0",),
    Protocol.CSW: ("2.0.2", "3.0.0"),
    Protocol.SOS: ("2.0.0", "1.0.0"),
    Protocol.WPS: ("1.0.0", "2.0.0"),
}
# After these errors, a differently worded request might work.
_MAYBE_OUR_REQUEST = (Reason.NOT_FOUND, Reason.CLIENT_ERROR, Reason.SERVER_ERROR, Reason.SERVICE_ERROR)


async def fetch_capabilities(
    visit: Visit, endpoint: str, service: Protocol, given_url: str | None, layers: Collection[str]
) -> tuple[Visit, ServiceDocument | CheckError]:
    """The visit that holds the evidence, and the capabilities or the error that came in their place."""
    options = RequestOptions(
        XML, MOST_BYTES, robots_policy=RobotsPolicy.NAMING_US, sink=partial(ServiceDocument, layers), patience=PATIENCE
    )
    first_failure = None
    urls = list(dict.fromkeys(_capabilities_urls(endpoint, service, given_url)))
    for url in urls:
        visit = visit.branch()
        try:
            return visit, _capabilities_in(await visit.get(url, options), service)
        except HostPaused:
            if not first_failure:
                raise
            break
        except CheckError as error:
            if error.reason not in _MAYBE_OUR_REQUEST:
                # A refusal at the REST URL, which we only guessed at, says nothing of the service.
                is_guess = first_failure and url == ogc.wmts_rest_url(endpoint)
                if not (is_guess or (first_failure and error.outcome is Outcome.FAILED)):
                    return visit, error
                break
            first_failure = first_failure or (visit, error)
            if "version" in str(error.detail).lower():  # the server may insist on an older one
                urls += [other for other in _by_version(endpoint, service, VERSIONS[service]) if other not in urls]
    assert first_failure
    return first_failure


def exception_report(response: Response) -> ServiceDocument | None:
    """The response's exception report, if any. Raises CheckError if its status means refusal or overload."""
    report = _parse_report(response)
    # WFS sends some of its own errors with a 403.
    is_explained = response.status_code == 403 and report and any(code.startswith("Operation") for code in report.codes)
    if response.reason and response.reason.outcome is not Outcome.FAILED and not is_explained:
        raise CheckError(response.reason)
    return report


def _parse_report(response: Response) -> ServiceDocument | None:
    """An exception report may be the whole body, or follow the start of a response that went wrong."""
    if isinstance(response.sink, ServiceDocument):
        return response.sink if response.sink.is_report else None
    document = ServiceDocument()
    with suppress(CheckError):
        document.write(response.content)
        if not document.is_report and not response.is_html and (at := response.content.find(b"ExceptionReport")) > 0:
            document = ServiceDocument()
            document.write(response.content[response.content.rfind(b"<", 0, at) :])
    return document if document.is_report else None


def advertising_notes(visit: Visit, document: ServiceDocument) -> Notes:
    """A note if the capabilities advertise a private address. That address is never contacted or looked up."""
    try:
        url = ParsedUrl.parse(document.advertises)
        visit.network.guard.check_literal(url.hostname, url.port)
    except CheckError as error:
        if error.reason is Reason.PRIVATE_ADDRESS:
            return (message("advertises_private_address", url=document.advertises[:200]),)
    return ()


def _capabilities_urls(endpoint: str, service: Protocol, given_url: str | None) -> Iterator[str]:
    if given_url:
        yield given_url
    yield from _by_version(endpoint, service, ["", VERSIONS[service][0]])
    if service is Protocol.WMTS:
        yield ogc.wmts_rest_url(endpoint)


def _by_version(endpoint: str, service: Protocol, versions: Sequence[str]) -> Iterator[str]:
    request = {"service": service.upper(), "request": "GetCapabilities"}
    return (ogc.request_url(endpoint, request | {"version": version} if version else request) for version in versions)


def _capabilities_in(response: Response, service: Protocol) -> ServiceDocument:
    if report := exception_report(response):
        raise error_from_text(report.message, Reason.SERVICE_ERROR)
    document = require_success(response).sink
    if not isinstance(document, ServiceDocument):
        raise CheckError(Reason.SERVICE_ERROR, message("page_instead_of_capabilities"))
    if document.service is None:
        raise error_from_text(response.text[:200].strip() or message("empty_response"), Reason.SERVICE_ERROR)
    if document.service not in (service, ""):
        raise CheckError(
            Reason.SERVICE_ERROR, message("other_service", found=document.service.upper(), expected=service.upper())
        )
    if not document.is_whole():
        raise CheckError(Reason.SERVICE_ERROR, message("capabilities_cut"))
    return document

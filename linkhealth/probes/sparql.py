"""SPARQL endpoints, which reject a request that has no query."""

import re

from linkhealth.domain.enums import Expectation, Protocol
from linkhealth.domain.messages import Notes, message
from linkhealth.domain.targets import Target
from linkhealth.domain.urls import with_query
from linkhealth.net.request import FIRST_BYTES, RequestOptions
from linkhealth.net.robots import RobotsPolicy
from linkhealth.net.visit import Visit
from linkhealth.probes.base import NotApplicable, Probe, one_by_one
from linkhealth.probes.results import require_success

_ENDPOINT = re.compile(r"[^?]*[^/]/sparql(?:[-_/]?(?:endpoint|query))?/?(?:$|\?)", re.I)
_RESULTS = RequestOptions(
    "application/sparql-results+json, application/sparql-results+xml;q=0.9",
    FIRST_BYTES,
    robots_policy=RobotsPolicy.NAMING_US,
)
_ANSWER = re.compile(rb'"boolean"\s*:|<(?:\w+:)?boolean>|sparql-results#')


def _is_endpoint(target: Target) -> bool:
    is_for_programs = target.protocol is Protocol.HTTP and target.expectation is Expectation.DOWNLOAD
    return is_for_programs and bool(_ENDPOINT.match(target.url)) and not has_query(target)


def has_query(target: Target) -> bool:
    """Whether the link is a query's result, which is a download like any other."""
    return bool(re.search("[?&]query=[^&]", target.url))


async def probe_sparql(visit: Visit, target: Target) -> Notes:
    """Ask the one query that reads no data."""
    response = await visit.get(with_query(target.url, {"query": "ASK {}"}), _RESULTS)
    if response.is_server_trouble or response.status_code == 401:
        require_success(response)
    is_answer = "sparql-results" in response.headers.get("content-type", "") or _ANSWER.search(response.content)
    if response.reason or response.is_html or not is_answer:
        raise NotApplicable
    return (message("sparql_answers"),)


SPARQL = Probe(_is_endpoint, one_by_one(probe_sparql))

"""Catalogue servers with the faults that real ones are reported to have."""

import json
import random
from fnmatch import fnmatchcase

from lxml import etree

from tests.support.pycsw import iso_record
from tests.support.web import Reply

_CSW = 'xmlns:csw="http://www.opengis.net/cat/csw/2.0.2" xmlns:ows="http://www.opengis.net/ows"'
_CAPABILITIES = f"""<csw:Capabilities {_CSW} version="2.0.2"><ows:OperationsMetadata><ows:Operation name="GetRecords">
<ows:Parameter name="outputSchema"><ows:Value>http://www.isotc211.org/2005/gmd</ows:Value></ows:Parameter>
</ows:Operation></ows:OperationsMetadata></csw:Capabilities>"""


def keys(count):
    return [f"set-{number:04}" for number in range(count)]


def as_json(value, status=200, **headers):
    return Reply(json.dumps(value), status, "application/json", headers)


def exception(text, status=200):
    inner = (
        f'<ows:Exception exceptionCode="NoApplicableCode"><ows:ExceptionText>{text}</ows:ExceptionText></ows:Exception>'
    )
    return Reply(f"<ows:ExceptionReport {_CSW}>{inner}</ows:ExceptionReport>", status, "application/xml")


class Csw:
    """`sorts` and `filters` are "yes", "ignores" or "refuses". `spoil` changes a page's keys, or answers instead."""

    def __init__(self, keys, *, most=25, window=None, caps_total=True, sorts="yes", filters="yes", **faults):
        self.keys, self.most, self.window, self.caps_total = list(keys), most, window, caps_total
        self.sorts, self.filters = sorts, filters
        self.spoil = faults.pop("spoil", lambda page, start: page)
        self.next_record = faults.pop("next_record", lambda following, total: following if following <= total else 0)
        self.order = faults.pop("order", lambda found, size: found)
        self.given = 0

    def __call__(self, seen):
        if seen.method == "GET":
            is_asked = seen.query.get("request") == "GetCapabilities"
            return Reply(_CAPABILITIES, type="application/xml") if is_asked else exception("What?", 400)
        request = etree.fromstring(seen.body)
        order, condition = request.findtext(".//{*}SortOrder"), request.find(".//{*}Filter/*")
        if (order and self.sorts == "refuses") or (condition is not None and self.filters == "refuses"):
            return exception("Not supported")
        found = [key for key in self.keys if condition is None or self.filters != "yes" or _holds(condition, key)]
        start, size = int(request.get("startPosition")) - 1, min(int(request.get("maxRecords")), self.most)
        found = sorted(found, reverse=order == "DESC") if order and self.sorts == "yes" else self.order(found, size)
        if self.window and start + size > self.window:
            return exception("Result window is too large")
        total = min(len(found), self.window) if self.window and self.caps_total else len(found)
        page = self.spoil(found[start : start + size], start) if request.get("resultType") == "results" else []
        if isinstance(page, Reply):
            return page
        self.given += len(page)
        records = "".join(map(_record, page))
        following = self.next_record(start + size + 1, total)
        counts = f'numberOfRecordsMatched="{total}" numberOfRecordsReturned="{size}"'
        counts += "" if following is None else f' nextRecord="{following}"'
        results = f"<csw:SearchResults {counts}>{records}</csw:SearchResults>"
        return Reply(f"<csw:GetRecordsResponse {_CSW}>{results}</csw:GetRecordsResponse>", type="application/xml")


def _record(key):
    if key.startswith("attributes"):
        return f'<FC_FeatureCatalogue xmlns="http://www.isotc211.org/2005/gfc" uuid="{key}"/>'
    return iso_record(key, links=[f"https://files.example/{key}.zip"])


def shuffling(seed=1):
    chance = random.Random(seed)
    return lambda found, size: chance.sample(found, len(found))


def _holds(condition, key):
    literal = condition.findtext("{*}Literal")
    match etree.QName(condition).localname:
        case "And":
            return all(_holds(part, key) for part in condition)
        case "Not":
            return not _holds(condition[0], key)
        case "PropertyIsLike":
            return fnmatchcase(key, literal)
        case name:
            return (key == literal) == {"PropertyIsEqualTo": True, "PropertyIsNotEqualTo": False}[name]


CKAN_HOME = Reply('<html><head><meta name="generator" content="ckan 2.11"></head><body>Open data</body></html>')
CKAN_SEARCH = "/api/3/action/package_search"


def ckan_answer(result):
    return as_json({"help": "/api/3/action/help_show", "success": True, "result": result})


def ckan_search(keys, most=1000):
    """`keys` may change between requests."""

    def answer(seen):
        start, rows = int(seen.query.get("start", 0)), min(int(seen.query.get("rows", 10)), most)
        page = sorted(keys, reverse=seen.query.get("sort") == "id desc")[start : start + rows]
        packages = [
            {"id": key, "name": key, "resources": [{"url": f"https://files.example/{key}.csv"}]} for key in page
        ]
        return ckan_answer({"count": len(keys), "results": packages})

    return answer


def turtle_page(keys, following=None, total=None, more=""):
    lines = ["@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix hydra: <http://www.w3.org/ns/hydra/core#> .", more]
    for key in keys:
        lines += [
            f"<urn:{key}> a dcat:Dataset ; dcat:distribution [ dcat:downloadURL <https://files.example/{key}> ] ."
        ]
    lines += [f'<#page> hydra:nextPage "{following}" .'] if following else []
    lines += [f"<#page> hydra:totalItems {total} ."] if total is not None else []
    return Reply("\n".join(lines), type="text/turtle")


def data_json(keys):
    datasets = [
        {"identifier": key, "title": key, "distribution": [{"downloadURL": f"https://files.example/{key}"}]}
        for key in keys
    ]
    return {"dataset": datasets}


def by_page(*replies):
    """The answer for each value of `page`."""
    return lambda seen: replies[int(seen.query.get("page", 1)) - 1]

"""Writes the export as Turtle, in the W3C's Data Quality Vocabulary."""

import json
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, TextIO
from urllib.parse import quote

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Role
from linkhealth.domain.masking import mask
from linkhealth.domain.urls import is_web_or_ftp

_HEAD = """\
@prefix dcat: <http://www.w3.org/ns/dcat#> .
@prefix dct: <http://purl.org/dc/terms/> .
@prefix dqv: <http://www.w3.org/ns/dqv#> .
@prefix ldqd: <http://www.w3.org/2016/05/ldqd#> .
@prefix lh: <urn:linkhealth:metric:> .
@prefix prov: <http://www.w3.org/ns/prov#> .
@prefix pv: <https://piveau.eu/ns/voc#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .

lh:health a dqv:Metric ; dqv:inDimension ldqd:availability ; dqv:expectedDataType xsd:string ;
  skos:definition "The link's health: healthy, suspect, failing, broken, unverifiable or unchecked."@en .
lh:lastOkAt a dqv:Metric ; dqv:inDimension ldqd:availability ; dqv:expectedDataType xsd:dateTime ;
  skos:definition "When the link was last seen to work."@en .
"""


def write_dqv(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    """Each download and service is a distribution of its record's dataset. Other links are left out."""
    out.write(_HEAD)
    for values in rows:
        link: dict[str, Any] = dict(zip(columns, values, strict=True))
        if link["role"] in DISTRIBUTION_ROLES:
            out.writelines(_statements(link))


def _statements(link: dict[str, Any]) -> Iterator[str]:
    record, url = mask(link["record"]), mask(link["url"])
    own_name = f"urn:linkhealth:dataset:{quote(link['source'], safe='')}:{quote(record, safe='')}"
    dataset = _iri(record if is_web_or_ftp(record) else own_name)
    identity = json.dumps([link[name] for name in ("source", "record", "role", "protocol", "layer")] + [link["url"]])
    distribution = f"<urn:linkhealth:distribution:{blake2b(identity.encode(), digest_size=16).hexdigest()}>"
    kind = "download" if link["role"] == Role.DOWNLOAD else "access"
    yield f"\n{dataset} a dcat:Dataset ; dct:identifier {_literal(record)} ; dct:title {_literal(link['title'])} ;\n"
    yield f"  dcat:distribution {distribution} .\n{distribution} a dcat:Distribution"
    yield f" ; dcat:{kind}URL {_iri(url)}" if is_web_or_ftp(url) else f" ; dct:description {_literal(url)}"
    if name := link["layer"] or link["name"]:
        yield f" ; dct:title {_literal(name)}"
    when = f" ; prov:generatedAtTime {_instant(link['last_checked_at'])}" if link["last_checked_at"] else ""
    for metric, column, written in (
        (f"pv:{kind}UrlStatusCode", "http_status", str),
        ("lh:health", "health", _literal),
        ("lh:lastOkAt", "last_ok_at", _instant),
    ):
        if link[column] is not None:
            yield f" ;\n  dqv:hasQualityMeasurement [ a dqv:QualityMeasurement ; dqv:computedOn {distribution} ;\n"
            yield f"    dqv:isMeasurementOf {metric} ; dqv:value {written(link[column])}{when} ]"
    yield " .\n"


def _iri(url: str) -> str:
    return "<" + quote(url.strip(), safe="%/:?#[]@!$&'()*+,;=") + ">"


def _literal(text: str) -> str:
    """JSON's strings are Turtle's too, as long as no character is escaped as a surrogate pair."""
    return json.dumps(mask(text), ensure_ascii=False)


def _instant(text: str) -> str:
    return f'"{text}"^^xsd:dateTime'

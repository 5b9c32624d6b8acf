"""FGDC's Content Standard for Digital Geospatial Metadata (CSDGM)."""

from collections.abc import Iterator
from itertools import count

from linkhealth.domain.enums import Role
from linkhealth.records.formats import XmlFormat
from linkhealth.records.parsing import Element, local_name, text_at
from linkhealth.records.raw import RawLink, RawRecord

_PLACES = {
    "idinfo/citation/citeinfo/onlink": None,  # the data, or a page about them
    "idinfo/browse/browsen": Role.THUMBNAIL,
    "idinfo/citation/citeinfo/lworkcit/citeinfo/onlink": Role.DOCUMENTATION,
    "idinfo/crossref/citeinfo/onlink": Role.DOCUMENTATION,
}
_ACCESS = "digtopt/onlinopt/computer/networka/networkr"


def is_fgdc(element: Element) -> bool:
    return local_name(element) == "metadata" and element.find("{*}idinfo") is not None


def read_fgdc(root: Element) -> RawRecord:
    """The record has no key, as CSDGM has no identifiers."""
    return RawRecord(
        "",
        _first(root, "idinfo/citation/citeinfo/title"),
        list(_links(root)),
        _first(root, "idinfo/citation/citeinfo/pubinfo/publish", "idinfo/citation/citeinfo/origin"),
        _first(root, *(f"{who}/cntinfo/cntemail" for who in ("idinfo/ptcontac", "distinfo/distrib", "metainfo/metc"))),
        _first(root, "idinfo/citation/citeinfo/onlink"),
        rights=_first(root, "idinfo/accconst"),
        frequency=_first(root, "idinfo/status/update"),
    )


def _links(root: Element) -> Iterator[RawLink]:
    for place, role in _PLACES.items():
        for number, field in enumerate(root.iterfind(_in_any_namespace(place)), 1):
            yield RawLink(field.text or "", place, role, usual_role=Role.DOWNLOAD, locator=f"({place})[{number}]")
    numbers = count(1)
    for form in root.iterfind(_in_any_namespace("distinfo/stdorder/digform")):
        kind, place = _first(form, "digtinfo/formname"), f"distinfo/stdorder/digform/{_ACCESS}"
        for field in form.iterfind(_in_any_namespace(_ACCESS)):
            yield RawLink(
                field.text or "", place, format=kind, function=Role.DOWNLOAD, locator=f"({place})[{next(numbers)}]"
            )


def _first(element: Element, *paths: str) -> str:
    return next(filter(None, (text_at(element, _in_any_namespace(path)) for path in paths)), "")


def _in_any_namespace(path: str) -> str:
    return "{*}" + path.replace("/", "/{*}")


FGDC = XmlFormat(is_fgdc, read_fgdc)

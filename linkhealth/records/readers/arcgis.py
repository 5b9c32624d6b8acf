"""ArcGIS's own metadata format, which follows ISO 19115 with short names. FGDC may stand beside it in one document."""

from collections.abc import Iterator

from linkhealth.domain.enums import Role
from linkhealth.records.formats import XmlFormat
from linkhealth.records.parsing import Element, local_name, text_at
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.records.readers.fgdc import is_fgdc, read_fgdc
from linkhealth.records.url_fields import starts_like_url

_FUNCTIONS = {  # OnFunctCd numbers the values of ISO's CI_OnLineFunctionCode
    **dict.fromkeys(("001", "003", "004"), Role.DOWNLOAD),
    **dict.fromkeys(("002", "005"), Role.DOCUMENTATION),
}
_FREQUENCIES = {  # MaintFreqCd numbers those of MD_MaintenanceFrequencyCode
    f"{number:03}": word
    for number, word in enumerate("continual daily weekly fortnightly monthly quarterly biannually annually".split(), 1)
}
# These places cite a vocabulary or a standard, or say where ArcGIS found the data on its own machine.
_NOT_LINKS = frozenset({"Esri", "thesaName", "conSpec", "refSysInfo", "identAuth", "appSchInfo"})


def is_arcgis(element: Element) -> bool:
    if local_name(element) != "metadata" or element.find("{*}MD_Metadata") is not None:
        return False
    return next(element.iterchildren("dataIdInfo", "distInfo"), None) is not None


def read_arcgis(root: Element) -> RawRecord:
    """A document that has FGDC too is known as FGDC records are, by its file and title."""
    record = read_fgdc(root) if is_fgdc(root) else RawRecord(text_at(root, "mdFileID"))
    parties = ("dataIdInfo/idPoC", "dataIdInfo/idCitation/citRespParty", "mdContact")
    record.title = record.title or text_at(root, "dataIdInfo/idCitation/resTitle")
    for party in parties:
        record.publisher = record.publisher or text_at(root, f"{party}/rpOrgName")
        record.contact = record.contact or text_at(root, f"{party}//eMailAdd")
    if root.find("dataIdInfo/resConst/LegConsts/accessConsts/RestrictCd[@value='007']") is not None:
        record.rights = "restricted"
    for code in root.iterfind("dataIdInfo/resMaint/maintFreq/MaintFreqCd"):
        record.frequency = _FREQUENCIES.get(code.get("value", ""), record.frequency)
    record.links += _links(root)
    return record


def _links(root: Element) -> Iterator[RawLink]:
    for name in ("linkage", "bgFileName", "dataSetURI"):
        for number, field in enumerate(root.iter(name), 1):
            path = [local_name(above) for above in field.iterancestors()][::-1]
            path, url = path[path.index("metadata") + 1 :], (field.text or "").strip()
            if not _NOT_LINKS.isdisjoint(path) or (name != "linkage" and not starts_like_url(url)):
                continue
            code = field.find("../orFunct/OnFunctCd")
            yield RawLink(
                url,
                "/".join([*path, name]),
                Role.THUMBNAIL if name == "bgFileName" else _role(path),
                protocol=text_at(field, "../protocol"),
                name=text_at(field, "../orName"),
                function=None if code is None else _FUNCTIONS.get(code.get("value", "")),
                locator=f"(.//{name})[{number}]",
            )


def _role(path: list[str]) -> Role | None:
    if "cntOnlineRes" in path:
        return Role.PUBLISHER
    return None if "onLineSrc" in path or "svConPt" in path else Role.DOCUMENTATION


ARCGIS = XmlFormat(is_arcgis, read_arcgis, priority=1)

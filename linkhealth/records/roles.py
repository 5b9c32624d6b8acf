"""Decides a link's role: by its place, by what its record says, and last by its URL."""

import re
from functools import lru_cache

from linkhealth.domain import file_types
from linkhealth.domain.enums import Protocol, Role
from linkhealth.records.protocols import UrlParts
from linkhealth.records.raw import RawLink

_PLAIN = (Protocol.HTTP, Protocol.FTP, Protocol.OTHER)
_EXPORTS = ("getfeature", "getcoverage", "getobservation")
_PROTOCOL_WORDS = {
    Role.THUMBNAIL: re.compile(r"thumbnail", re.I),
    Role.DOWNLOAD: re.compile(r"download|^file:|^db:|(?<![a-z])ftp", re.I),
    Role.SERVICE: re.compile(r"opendap|erddap|sparql|soap|(?<![a-z])(?:api|rest|tms|xyz|sta)(?![a-z])", re.I),
    Role.DOCUMENTATION: re.compile(r"related|metadata(?!:server)|publication|information|landing|doi$", re.I),
}
_WEB = re.compile(r"www|http|html|link|ur[li]|web", re.I)
_HTML = re.compile(r"(?:\S*/)?x?html|web ?(?:page|site)", re.I)
_SAYS_DOWNLOAD = re.compile(r"download|t[eé]l[eé]charg|herunterladen|descarg|scaric|pobierz|nedlast|lataa", re.I)
_VIEW_URL = re.compile(  # of a map viewer, or of a catalogue's page for a record
    r"/(?:map_?|geo|web_?)?viewer(?:/|$|\.html?$|\.aspx$|\.php$)|/(?:mapapps|mapstore|lizmap|mviewer|webappviewer)(?:/|$)"
    r"|/apps/(?:view|instant|dashboards|mapseries|mapjournal|storymaps?|experiencebuilder)/|/catalog\.search$"
    r"|/metadata\.show$|/formatters/xsl-view|/srv/api/records/[^/]+/?$|/(?:fgdc)?metadata/[^?]*\.html?$",
    re.I,
)
_VIEW_NAME = re.compile(
    r"(?<!re)viewer\b|\b(?:interactive|web) ?map$|visuali[sz](?:eur|ador|zatore)|\bvisor\b|kartenansicht"
    r"|metadata\W+(?:\w+\W+)?html|html\W+(?:\w+\W+){0,3}metadata|^(?:view|full|original|iso|fgdc)\b.{0,20}metadata$",
    re.I,
)


def role_of(link: RawLink, address: UrlParts, protocol: Protocol) -> tuple[Role, bool]:
    """The link's role, and whether the record declared it."""
    if link.role:
        return link.role, True
    said = link.function or _role_in(link.protocol)
    request = address.query.get("request", "").lower()
    if request == "getrecordbyid":  # a metadata record
        return said or Role.DOCUMENTATION, bool(said)
    if protocol not in _PLAIN and said is not Role.THUMBNAIL:
        is_export = request in _EXPORTS or address.path.endswith("/query")
        role = Role.DOWNLOAD if is_export else Role.SERVICE
        return role, role is said
    if said:
        return said, True
    if not link.by_curator and protocol is Protocol.HTTP and _is_view(link, address):
        return Role.DOCUMENTATION, False
    if link.usual_role is Role.DOWNLOAD and not link.by_curator and _is_web_page(link, address):
        return Role.DOCUMENTATION, False
    return link.usual_role or _inferred_role(link, address, protocol), False


@lru_cache(4096)
def _role_in(protocol: str) -> Role | None:
    return next((role for role, words in _PROTOCOL_WORDS.items() if words.search(protocol)), None)


def _is_view(link: RawLink, address: UrlParts) -> bool:
    """Whether the link shows the data on a map, or shows the record itself."""
    if address.extension in file_types.DATA or link.usual_role is Role.SERVICE:
        return False
    is_view = _VIEW_URL.search(address.path) or _VIEW_NAME.search(link.name[:200]) or "webmap" in address.query
    is_view = is_view or "html" in address.query.get("view", "").lower() or address.query.get("f") == "jsapi"
    return bool(is_view) and not _SAYS_DOWNLOAD.search(link.name)


def _is_web_page(link: RawLink, address: UrlParts) -> bool:
    is_html = _HTML.fullmatch(link.format.strip()) or address.path.endswith((".html", ".htm"))
    if not is_html or address.extension in file_types.DATA:
        return False
    return not _SAYS_DOWNLOAD.search(f"{link.name} {link.place} {address.path}")


def _inferred_role(link: RawLink, address: UrlParts, protocol: Protocol) -> Role:
    if protocol is not Protocol.HTTP or address.extension in file_types.DATA or _SAYS_DOWNLOAD.search(link.name):
        return Role.DOWNLOAD
    if "wsdl" in address.query:
        return Role.SERVICE
    if address.extension in file_types.DOCUMENTS or address.extension in file_types.WEB_PAGES:
        return Role.DOCUMENTATION
    if link.protocol and not _WEB.search(link.protocol):  # some system's own way to the data
        return Role.DOWNLOAD
    # A link with a title, or called a web link, is a page to read. A bare one may be the only way to the data.
    is_page = link.name or "link" in link.protocol.lower() or "html" in link.format
    return Role.DOCUMENTATION if is_page and not _SAYS_DOWNLOAD.search(address.path) else Role.DOWNLOAD

"""The words that every stage shares. Their values are stored and exported, so they are public."""

from enum import StrEnum


class Role(StrEnum):
    """What a link's failure costs, dearest first."""

    DOWNLOAD = "download"
    SERVICE = "service"
    DOCUMENTATION = "documentation"
    PUBLISHER = "publisher"
    THUMBNAIL = "thumbnail"


class Protocol(StrEnum):
    """How a link is checked."""

    HTTP = "http"
    FTP = "ftp"
    WMS = "wms"
    WFS = "wfs"
    WCS = "wcs"
    WMTS = "wmts"
    CSW = "csw"
    SOS = "sos"
    WPS = "wps"
    OGCAPI = "ogcapi"
    ARCGIS = "arcgis"
    ATOM = "atom"
    TILES = "tiles"
    OTHER = "other"


class Expectation(StrEnum):
    """What should be found at a target."""

    DOWNLOAD = "download"
    PAGE = "page"
    PICTURE = "picture"
    SERVICE = "service"
    LAYER_OR_TITLE = "layer_or_title"  # a service; its layer's name may be only the link's title


class Outcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNDETERMINED = "undetermined"
    UNVERIFIABLE = "unverifiable"


class Health(StrEnum):
    UNCHECKED = "unchecked"
    HEALTHY = "healthy"
    SUSPECT = "suspect"
    FAILING = "failing"
    BROKEN = "broken"
    UNVERIFIABLE = "unverifiable"


ROLES = tuple(Role)  # a role's index here is its rank
DISTRIBUTION_ROLES = (Role.DOWNLOAD, Role.SERVICE)  # the roles that mark a record and reach its custodian
WORST_FIRST = (Health.BROKEN, Health.FAILING, Health.SUSPECT, Health.UNVERIFIABLE, Health.UNCHECKED, Health.HEALTHY)
IN_TROUBLE = (Health.FAILING, Health.BROKEN)  # what curators see as incidents
DOWN = (Health.SUSPECT, *IN_TROUBLE)  # from the first failure on
OGC_PROTOCOLS = frozenset(
    {Protocol.WMS, Protocol.WFS, Protocol.WCS, Protocol.WMTS, Protocol.CSW, Protocol.SOS, Protocol.WPS}
)
HAS_DATA_SAMPLED = (Protocol.WMS, Protocol.WFS, Protocol.WCS)  # a check asks for a tiny piece of a layer

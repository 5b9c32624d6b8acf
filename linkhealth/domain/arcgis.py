"""The shape of ArcGIS REST URLs."""

import re

_DIRECTORY = "/rest/services/"
_SERVICE = re.compile(r"(.+?/[a-z]+Server)(?:/(\d+))?(?:/.*)?", re.I)


def split_query(url: str) -> tuple[str, str]:
    """A URL and its query. An ArcGIS proxy takes the service's URL as its query, so the real query comes after that."""
    cut = url.find("?", max(url.find(_DIRECTORY), 0) if "?http" in url else 0)
    return (url, "") if cut < 0 else (url[:cut], url[cut + 1 :])


def split_layer(url: str) -> tuple[str, str | None]:
    """The service's URL and the layer's id, from a URL that has no query."""
    # The search starts past the directory, as a host or a folder may be called "mapserver" too.
    start = url.find(_DIRECTORY) + len(_DIRECTORY) if _DIRECTORY in url else url.find("/", len("https://")) + 1
    service = _SERVICE.fullmatch(url, start) if start else None
    return (url[: service.end(1)], service[2]) if service else (url, None)

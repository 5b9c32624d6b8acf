"""A real pygeoapi on 127.0.0.1, with records in the collection `catalogue` and features in `gauges`."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.programs import PROJECT, free_port, need, running

_HOME = PROJECT / ".tools" / "pygeoapi"
# `pygeoapi serve` would turn on Flask's debugger.
_SERVE = """
import os, pathlib, sys
from pygeoapi.openapi import generate_openapi_document
document = generate_openapi_document(pathlib.Path(os.environ["PYGEOAPI_CONFIG"]), "json")
pathlib.Path(os.environ["PYGEOAPI_OPENAPI"]).write_text(document)
from pygeoapi.flask_app import APP
APP.run("127.0.0.1", int(sys.argv[1]), threaded=False)
"""
_POINT = {"type": "Point", "coordinates": [5, 52]}


@contextmanager
def pygeoapi(folder, records=(), page_size=10, editable=False):
    """Serve these records, with its files in `folder`. Gives the address of its landing page."""
    need("pygeoapi", "run .ci/run", [_HOME / "bin"])
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    folder.mkdir(parents=True, exist_ok=True)
    stored = {str(number): _searchable(record) for number, record in enumerate(records, 1)}
    (folder / "catalogue.tinydb").write_text(json.dumps({"_default": stored}))
    gauges = [{"type": "Feature", "id": n, "geometry": _POINT, "properties": {"name": f"Gauge {n}"}} for n in range(3)]
    (folder / "gauges.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": gauges}))
    settings = _settings(folder, url, port, page_size)
    settings["resources"]["catalogue"]["providers"][0]["editable"] = editable
    (folder / "pygeoapi.yml").write_text(json.dumps(settings))  # JSON is YAML
    files = {"PYGEOAPI_CONFIG": str(folder / "pygeoapi.yml"), "PYGEOAPI_OPENAPI": str(folder / "openapi.json")}
    command = [_HOME / "bin" / "python", "-I", "-c", _SERVE, port]
    with (
        (folder / "pygeoapi.log").open("w") as log,
        running(command, port, env={**os.environ, **files}, stdout=log, stderr=subprocess.STDOUT),
    ):
        yield url


def ogc_record(key, title="", downloads=()):
    return {
        "id": key,
        "type": "Feature",
        "geometry": _POINT,
        "properties": {"type": "dataset", "title": title or key, "description": "For a test."},
        "links": [{"rel": "enclosure", "href": url} for url in downloads],
    }


def _searchable(record):
    return {**record, "properties": {**record["properties"], "_metadata-anytext": record["properties"]["title"]}}


def _settings(folder, url, port, page_size):
    def collection(title, kind, driver, file):
        return {
            "type": "collection",
            "title": title,
            "description": title,
            "keywords": ["test"],
            "extents": {"spatial": {"bbox": [-180, -90, 180, 90]}},
            "providers": [{"type": kind, "name": driver, "data": str(folder / file), "id_field": "id"}],
        }

    about = {"title": "Test", "description": "Test", "keywords": ["test"], "terms_of_service": url, "url": url}
    return {
        "server": {
            "bind": {"host": "127.0.0.1", "port": port},
            "url": url,
            "mimetype": "application/json; charset=UTF-8",
            "encoding": "utf-8",
            "languages": ["en-US"],
            "limits": {"default_items": page_size, "max_items": page_size},
            "map": {"url": url + "/{z}/{x}/{y}.png", "attribution": ""},
            "ogc_schemas_location": url + "/schemas",
        },
        "logging": {"level": "ERROR"},
        "metadata": {
            "identification": about,
            "license": {"name": "None", "url": url},
            "provider": {"name": "Test", "url": url},
            "contact": {"name": "Test", "email": "test@portal.example"},
        },
        "resources": {
            "catalogue": collection("Catalogue", "record", "TinyDBCatalogue", "catalogue.tinydb"),
            "gauges": collection("Gauges", "feature", "GeoJSON", "gauges.geojson"),
        },
    }

"""A real MapServer, run as CGI behind a test host."""

import json
import os
import subprocess
from urllib.parse import urlsplit

from tests.support.programs import need
from tests.support.web import Reply

_LAYER = """
  LAYER
    NAME "{name}" TYPE POINT STATUS ON {more}
    CONNECTIONTYPE OGR CONNECTION "{path}"
    EXTENT 10 59 11 60
    PROJECTION "init=epsg:4326" END
    METADATA "ows_title" "The {name}" END
    CLASS STYLE COLOR 0 0 0 END END
  END"""


class MapServer:
    def __init__(self, web, folder, layers, services=("ows",)):
        """`layers` maps a name to more lines for its definition. The service `ows` stands for all."""
        self._program = need("mapserv", "install MapServer (Debian: cgi-mapserver)")
        self._folder = folder / "mapserver"
        self._folder.mkdir()
        (self._folder / "mapserver.conf").write_text('CONFIG ENV MS_MAP_PATTERN "." END END')
        self.url = f"{web.host({'/mapserv': self._answer})}/mapserv?map={self._folder}/coast.map"
        for name in layers:
            self.restore(name)
        definitions = "".join(_LAYER.format(name=n, more=more, path=self._data(n)) for n, more in layers.items())
        enabled = " ".join(f'"{service}_enable_request" "*"' for service in services)
        (self._folder / "coast.map").write_text(f"""MAP
  NAME "coast" EXTENT -180 -90 180 90
  PROJECTION "init=epsg:4326" END
  WEB METADATA
    "ows_title" "Coast" {enabled} "ows_srs" "EPSG:4326" "ows_onlineresource" "{self.url}"
  END END {definitions}
END""")

    def restore(self, layer):
        point = {"type": "Feature", "properties": {"n": 1}, "geometry": {"type": "Point", "coordinates": [10.5, 59.5]}}
        self._data(layer).write_text(json.dumps({"type": "FeatureCollection", "features": [point]}))

    def delete_data(self, layer):
        self._data(layer).unlink()

    def _data(self, layer):
        return self._folder / f"{layer}.geojson"

    def _answer(self, seen):
        environment = {
            "PATH": os.environ["PATH"],
            "MAPSERVER_CONFIG_FILE": str(self._folder / "mapserver.conf"),
            "REQUEST_METHOD": seen.method,
            "QUERY_STRING": urlsplit(seen.target).query,
        }
        output = subprocess.run([self._program], env=environment, capture_output=True, check=False).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.lower().split(": ", 1) for line in head.decode().splitlines())
        return Reply(body, int(headers.get("status", "200")[:3]), headers["content-type"])

"""A real QGIS Server, with one project of point layers and coverages."""

import json
import os
import subprocess
from contextlib import contextmanager

from tests.support.programs import free_port, need, running

_CRS = "<spatialrefsys><authid>EPSG:4326</authid><proj4>+proj=longlat +datum=WGS84</proj4></spatialrefsys>"
# QGIS replaces a layer's id if that has ten characters or fewer.
_LAYER = """<maplayer type="{kind}" geometry="Point">
  <id>{name}_of_the_coast</id><layername>{name}</layername><datasource>{path}</datasource><provider>{provider}</provider>
  <extent><xmin>10</xmin><ymin>59</ymin><xmax>11</xmax><ymax>60</ymax></extent><srs>{crs}</srs>
</maplayer>"""
_GRID = "ncols 2\nnrows 2\nxllcorner 10\nyllcorner 59\ncellsize 0.5\n1 2\n3 4\n"
_POINT = {"type": "Feature", "properties": {"n": 1}, "geometry": {"type": "Point", "coordinates": [10.5, 59.5]}}


@contextmanager
def qgis_server(folder, layers=(), coverages=()):
    """Yields the endpoint. The data of a layer is `folder/NAME.geojson`, and that of a coverage `folder/NAME.asc`."""
    program = need("qgis_mapserver", "install QGIS Server (Debian: qgis-server, qgis-server-bin)")
    folder.mkdir(exist_ok=True)
    definitions = []
    for name in layers:
        (path := folder / f"{name}.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [_POINT]}))
        definitions.append(_LAYER.format(kind="vector", name=name, path=path, provider="ogr", crs=_CRS))
    for name in coverages:
        (path := folder / f"{name}.asc").write_text(_GRID)
        definitions.append(_LAYER.format(kind="raster", name=name, path=path, provider="gdal", crs=_CRS))
    tree = "".join(f'<layer-tree-layer id="{name}_of_the_coast" name="{name}"/>' for name in (*layers, *coverages))
    (folder / "coast.qgs").write_text(f"""<qgis version="3.22.0" projectname="coast">
<projectCrs>{_CRS}</projectCrs>
<layer-tree-group>{tree}</layer-tree-group>
<projectlayers>{"".join(definitions)}</projectlayers>
<properties>{_listed("WFSLayers", layers)}{_listed("WCSLayers", coverages)}</properties>
</qgis>""")
    port = free_port()
    environment = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "QT_QPA_PLATFORM": "offscreen",
        "QGIS_PROJECT_FILE": str(folder / "coast.qgs"),
    }
    with running([program, f"127.0.0.1:{port}"], port, env=environment, stdout=subprocess.DEVNULL):
        yield f"http://127.0.0.1:{port}/ows"


def _listed(setting, names):
    return (
        f'<{setting} type="QStringList">{"".join(f"<value>{name}_of_the_coast</value>" for name in names)}</{setting}>'
    )

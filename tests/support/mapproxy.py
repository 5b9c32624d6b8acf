"""A real MapProxy, in front of other WMS servers."""

import json
import os
from contextlib import contextmanager

from tests.support.programs import free_port, need, running


@contextmanager
def mapproxy(folder, upstreams):
    """Yields the WMS endpoint. `upstreams` maps each layer's name to the WMS that has a layer of that name."""
    program = need("mapproxy-util", "install MapProxy (Debian: mapproxy)")
    folder.mkdir(exist_ok=True)
    configuration = {
        "services": {"wms": {"srs": ["EPSG:4326"], "on_source_errors": "raise"}},
        "layers": [{"name": name, "title": f"The {name}", "sources": [name]} for name in upstreams],
        "sources": {name: {"type": "wms", "req": {"url": url, "layers": name}} for name, url in upstreams.items()},
        "globals": {"http": {"hide_error_details": False}},
    }
    (path := folder / "mapproxy.yaml").write_text(json.dumps(configuration))
    port = free_port()
    with running([program, "serve-develop", "--bind", f"127.0.0.1:{port}", path], port, env={"PATH": os.defpath}):
        yield f"http://127.0.0.1:{port}/service"

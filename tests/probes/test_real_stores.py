"""SPARQL against Oxigraph, and Zarr against stores that the zarr library has written."""

import subprocess
from pathlib import Path

import pytest

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.targets import Guesses, target_of
from linkhealth.net import event_loop
from linkhealth.services.check import check_targets
from linkhealth.settings import Settings
from tests.support.checking import said, verdict_on, xml
from tests.support.portal import QUICK_CRAWL
from tests.support.programs import PROJECT, free_port, need, running
from tests.support.web import static

_WRITE_STORES = """
import sys, zarr
for version in (2, 3):
    for name in (f"v{version}.zarr", f"cube{version}"):
        group = zarr.open_group(f"{sys.argv[1]}/{name}", mode="w", zarr_format=version)
        group.create_array("depth", shape=(4,), dtype="i4")[:] = 1
"""


@pytest.fixture(scope="module")
def programs():
    return Path(need("oxigraph", "run .ci/run", [PROJECT / ".tools" / "platforms" / "bin"])).parent


def said_of_declared(url, declared):
    target = target_of(url, Role.DOWNLOAD, Protocol.HTTP, None)
    checking = check_targets(Settings(crawl=QUICK_CRAWL), [target], {target: Guesses(declared=declared)})
    return event_loop.run(checking)[target].reason or "ok"


def test_a_sparql_endpoint_is_asked_a_query(programs):
    port = free_port()
    with running([programs / "oxigraph", "serve", "--bind", f"127.0.0.1:{port}"], port):
        origin = f"http://127.0.0.1:{port}"
        assert [str(note) for note in verdict_on(f"{origin}/sparql", "service").notes] == ["It answers a SPARQL query."]
        assert said_of_declared(f"{origin}/query", "sparql") == "ok"
        assert said(f"{origin}/old/sparql", "service") == "not_found"
        assert said(f"{origin}/sparql?query=SELEC", "service") == "client_error"


@pytest.mark.parametrize(
    ("status", "code", "lost"), [(404, "NoSuchKey", "not_found"), (403, "AccessDenied", "blocked")]
)
def test_a_zarr_store_is_known_by_its_metadata(web, programs, tmp_path, status, code, lost):
    subprocess.run([programs / "python", "-c", _WRITE_STORES, tmp_path], check=True)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    objects = {f"/{file.relative_to(tmp_path)}": static(file.read_bytes()) for file in files}
    bucket = web.host(objects, xml(f"<Error><Code>{code}</Code></Error>", status))
    for version in (2, 3):
        for path in (f"v{version}.zarr", f"v{version}.zarr/", f"v{version}.zarr/depth?sv=1"):
            assert said(f"{bucket}/{path}") == "ok"
        assert said_of_declared(f"{bucket}/cube{version}", "application/vnd+zarr") == "ok"
    assert said(f"{bucket}/lost.zarr") == lost
    assert said(f"{bucket}/v3.zarr/lost") == lost

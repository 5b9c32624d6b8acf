import json
import os
import subprocess
import sys

import pytest

from tests.support.web import Reply, static

PLUG_IN = """
from linkhealth.domain.messages import declare_messages, message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.request import RequestOptions
from linkhealth.probes.base import Probe
from linkhealth.probes.results import error_result, ok_result

declare_messages(shelf_lacks="The shelf has no {name}.")

async def check(visit, job):
    response = await visit.get(job[0].target.url.rpartition("/")[0] + "/index", RequestOptions())
    for index, item in enumerate([] if response.reason else job):
        name = item.target.url.rpartition("/")[2]
        missing = CheckError(Reason.NOT_FOUND, message("shelf_lacks", name=name))
        evidence = visit.evidence()
        yield index, ok_result((), evidence) if name in response.json() else error_result(missing, evidence)

SHELF = Probe(lambda target: "/shelf/" in target.url, check, job_key=lambda target: target.url.rpartition("/")[0])
"""


@pytest.fixture
def run(portal, tmp_path):
    """Runs Python in the portal's folder, with a package installed that declares a probe."""
    (info := tmp_path / "site" / "shelf-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: shelf\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[linkhealth.probes]\nshelf = shelf\n")
    (info.parent / "shelf.py").write_text(PLUG_IN)
    environment = os.environ | {"PYTHONPATH": str(info.parent)}
    return lambda *words: (
        subprocess.run(
            [sys.executable, *words], cwd=portal.folder, env=environment, capture_output=True, text=True
        ).stdout
    )


def test_a_probe_from_another_package_judges_many_links_with_one_request(web, portal, run):
    host = web.host({"/shelf/index": Reply(json.dumps(["a.zip", "b.zip"]), type="application/json")})
    urls = [f"{host}/shelf/{name}.zip" for name in "abc"]
    assert "The shelf has no c.zip." in run("-m", "linkhealth", "check", *urls)
    assert len(web.seen_by(host)) == 1

    portal.load([{"url": url} for url in urls])
    run("-m", "linkhealth", "crawl")
    assert [reason or "ok" for reason in portal.column("reason")] == ["ok", "ok", "not_found"]
    assert len(web.seen_by(host)) == 2


def test_links_that_a_probe_leaves_get_the_plain_check(web, run):
    host = web.host({"/shelf/a.zip": static()})
    output = run("-m", "linkhealth", "check", f"{host}/shelf/a.zip", f"{host}/shelf/b.zip")
    assert f"ok: {host}/shelf/a.zip" in output
    assert f"failed (not_found): {host}/shelf/b.zip" in output


def test_a_stored_code_of_a_probe_is_worded_by_a_process_that_checks_nothing(run):
    script = "from linkhealth.domain.messages import message; print(message('shelf_lacks', name='x'))"
    assert run("-c", script) == "The shelf has no x.\n"

"""A folder that is large enough for a second process to help with."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from linkhealth.sources.worker import can_have_worker
from tests.support.programs import LINKHEALTH, eventually, running

pytestmark = pytest.mark.skipif(not can_have_worker(), reason="needs two cores")

RECORD = """<dc xmlns="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:d="http://purl.org/dc/elements/1.1/">
<d:identifier>r{0:04}</d:identifier><d:description>See https://maps.example/{0:04}</d:description></dc>"""


def worker_of(process):
    """The id of the second process, as soon as it has started."""
    while process.poll() is None:
        for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            with suppress(OSError):  # it was another, and has ended
                if b"LokyProcess" in Path(f"/proc/{child}/cmdline").read_bytes():
                    return int(child)
        time.sleep(0.005)
    pytest.fail("no second process was started")


@pytest.fixture
def folder(portal, tmp_path):
    (folder := tmp_path / "records").mkdir()
    for number in range(800):
        (folder / f"{number:04}.xml").write_text(RECORD.format(number))
    portal.configure(sources=[{"name": "many", "location": str(folder), "links_in_abstracts": True}])
    return folder


def test_every_file_is_read_in_order_and_with_the_settings_of_its_source(portal, folder):
    (folder / "0510.xml").write_text("<dc><cut")
    assert "0510.xml: it is not well-formed" in portal.run("ingest", exit_code=3).output
    assert portal.column("url") == [f"https://maps.example/{number:04}" for number in range(800) if number != 510]
    (folder / "0510.xml").write_text(RECORD.format(510))
    assert "800 records (1 new, 0 changed, 0 withdrawn)" in portal.run("ingest").output


def test_a_script_that_calls_ingest_is_not_run_again(portal, folder, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"from linkhealth import api\nprint('started')\nprint(*api.ingest(config={str(portal.config)!r}))"
    )
    output = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (output.stdout, output.stderr) == ("started\nmany: 800 records (800 new, 0 changed, 0 withdrawn).\n", "")


def test_no_process_outlives_an_ingest_that_is_killed(portal, folder):
    with running([*LINKHEALTH, "--config", portal.config, "ingest"], stdout=subprocess.PIPE) as ingest:
        worker_of(ingest)
        ingest.kill()
        os.set_blocking(ingest.stdout.fileno(), False)
        eventually(lambda: ingest.stdout.read() == b"")  # they all held this pipe


def test_a_script_in_the_working_folder_is_not_taken_for_a_module(portal, folder, tmp_path):
    (tmp_path / "queue.py").write_text("raise SystemExit('the script ran')")
    command = [Path(sys.executable).with_name("linkhealth"), "--config", portal.config, "ingest"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert output.stderr == "many: 800 records (800 new, 0 changed, 0 withdrawn).\n"


def test_a_second_process_that_is_killed_leaves_the_harvest_incomplete(portal, folder):
    with running([*LINKHEALTH, "--config", portal.config, "ingest"], stderr=subprocess.PIPE) as ingest:
        os.kill(worker_of(ingest), signal.SIGKILL)
        assert b"the second process that read its files was killed" in ingest.stderr.read()
        assert ingest.wait() == 3

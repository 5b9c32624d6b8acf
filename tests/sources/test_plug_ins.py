"""Another package adds record formats and a kind of catalogue by entry points."""

import json
import os
import socket
import subprocess
import sys
from zipfile import ZipFile

import pytest

PLUG_IN = """
from zipfile import ZipFile
from io import BytesIO

from linkhealth.records.formats import FileFormat, JsonFormat, XmlFormat
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.sources.kinds import CatalogueKind

def record(url):
    return RawRecord(url, links=[RawLink(url, "card")])

def read_box(start, stream):
    return map(record, ZipFile(BytesIO(stream.read())).read("cards").decode().split())

XML = XmlFormat(lambda element: element.tag == "card", lambda card: record(card.findtext("to")))
JSON = JsonFormat(lambda fields: "card" in fields, lambda fields, base_url: [record(fields["card"])])
BOX = FileFormat(lambda start: start.name.endswith(".xlsx"), read_box, extensions=("xlsx",))
DRAWER = CatalogueKind(by_url=lambda client, url: iter([record(url + "/1")]) if url.endswith("/drawer") else None)
"""
HARVEST = """
import json, sys
from linkhealth.settings import Settings
from linkhealth.settings.sources import Source
from linkhealth.sources import harvest
from linkhealth.sources.events import Document

events = harvest(Source(name="cards", location=sys.argv[1]), Settings())
records = (record for event in events for record in (event.read() if isinstance(event, Document) else [event]))
print(json.dumps({record.key: record.file for record in records}))
"""


@pytest.fixture
def harvest_with_plug_in(tmp_path):
    package = tmp_path / "site" / "cards-1.0.dist-info"
    package.mkdir(parents=True)
    (package.parent / "cards.py").write_text(PLUG_IN)
    (package / "METADATA").write_text("Name: cards\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[linkhealth.formats]\ncards = cards\n[linkhealth.sources]\ndrawer = cards:DRAWER\n"
    )

    def run(location):
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        return json.loads(subprocess.check_output([sys.executable, "-c", HARVEST, location], env=environment))

    return run


def test_plug_in_formats_are_read_and_each_record_knows_its_file(harvest_with_plug_in, tmp_path):
    folder = tmp_path / "records"
    (folder / "old").mkdir(parents=True)
    (folder / "a.xml").write_text("<dump><card><to>https://a.example/</to></card></dump>")
    with ZipFile(folder / "old" / "dump.zip", "w") as archive:
        archive.writestr("2020/b.json", '[{"card": "https://b.example/"}]')
    with ZipFile(folder / "c.xlsx", "w") as archive:
        archive.writestr("cards", "https://c.example/")
    assert harvest_with_plug_in(folder) == {
        "https://a.example/": "a.xml",
        "https://b.example/": "old/dump.zip/2020/b.json",
        "https://c.example/": "c.xlsx",
    }


def test_a_plug_in_kind_of_catalogue_is_harvested(harvest_with_plug_in, unused_url):
    assert harvest_with_plug_in(f"{unused_url}/drawer") == {f"{unused_url}/drawer/1": ""}


@pytest.fixture
def unused_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

"""What a release has stored opens, whole, in every later one.

`python -m tests.store.test_releases` adds this release's databases to `releases/`. Never change those that are there.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import MetaData, create_engine, select

from linkhealth import __version__
from linkhealth.store.check_requests import request_checks
from linkhealth.store.copying import all_tables
from linkhealth.store.moves import add_move
from linkhealth.store.notifications import unsubscribe
from linkhealth.store.proposals import propose_url
from linkhealth.store.schema import sources
from linkhealth.store.search import index_some
from tests.support.desk import BEARER, visiting
from tests.support.portal import Portal
from tests.support.postgres import Postgres
from tests.support.smtp import MailServer
from tests.support.web import Reply, Web, static

FOLDER = Path(__file__).parent / "releases"
RELEASES = sorted(path.name.removesuffix(".jsonl") for path in FOLDER.glob("*.jsonl"))
# What migrations have done to columns. Those that are gone held leases, or a copy of the record's title.
RENAMED = {
    "origins.lane": "scheme_port",
    "links.url_hash": "url_digest",
    "checks.seconds": "duration",
    "actions.size": "link_count",
    **dict.fromkeys(("hosts.run_id", "hosts.not_before", "mailroom.run_id", "mailroom.heartbeat", "link_words.title")),
}


def restore(portal, release):
    url = portal.values["database_url"]
    if url.startswith("sqlite"):
        (portal.folder / "linkhealth.db").write_bytes(gzip.decompress((FOLDER / f"{release}.db.gz").read_bytes()))
    else:
        with psycopg.connect(url) as connection:
            connection.execute(gzip.decompress((FOLDER / f"{release}.sql.gz").read_bytes()))


def contents(portal):
    """Each table's rows, read without opening the database as linkhealth does."""
    engine, found = create_engine(portal.settings.database_url), MetaData()
    names = {table.name for table in all_tables()}
    with engine.connect() as connection:
        found.reflect(connection, only=lambda name, _: name in names)
        rows = {name: connection.execute(select(table)).mappings().all() for name, table in found.tables.items()}
    engine.dispose()
    return rows


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_opens_whole(each_portal, release):
    portal = each_portal
    restore(portal, release)
    before = contents(portal)
    assert all(before[table] for table in ("records", "links", "checks", "actions"))
    exported = [json.loads(line) for line in (FOLDER / f"{release}.jsonl").read_text().splitlines()]
    assert [{name: row[name] for name in exported[0]} for row in portal.export()] == exported
    assert portal.run("export", "--format", "csv").stdout.startswith(",".join(exported[0]))  # no column has moved
    after = contents(portal)
    for table, rows in before.items():
        names = {name: new for row in rows[:1] for name in row if (new := RENAMED.get(f"{table}.{name}", name))}
        kept = [{name: row[new] for name, new in names.items()} for row in after[table]]
        assert all({name: row[name] for name in names} in kept for row in rows), table
    with visiting(portal, headers=BEARER) as site:
        assert site.get("/api/actions").json()["items"][0]["note"] == "Asked the agency."
        assert site.get("/api/overview").json()["waiting"]["snoozed"] == 1
        assert [link["id"] for link in site.get("/api/links?q=gated").json()["items"]] == [3]
        assert "curl " in site.get("/api/links/2").text
    portal.load(["https://files.example/new.zip"], name="later")
    assert len(portal.export()) == len(exported) + 1


def test_this_release_is_among_them():
    assert __version__ in RELEASES


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
def test_a_copy_to_postgresql_and_back_loses_nothing(portal, postgres, tmp_path):
    restore(portal, RELEASES[-1])
    portal.run("report")
    before = contents(portal)
    for url in (postgres.new_database(), f"sqlite:///{tmp_path}/again.db"):
        portal.run("copy", url)
        assert "has records already" in portal.run("copy", url, exit_code=2).stderr
        portal.configure(database_url=url)
    assert contents(portal) == before


def live_a_little(portal, web, mail):
    """Leaves history, decisions, proposals and sent mail."""
    origin = web.host({"/good.zip": static(), "/gated.zip": Reply(status=401), "/robots.txt": Reply("User-agent: *")})
    urls = [f"{origin}/{name}.zip" for name in ("good", "lost", "gated", "gone", "left")]
    portal.configure(mail={"smtp_url": mail.url, "sender": "links@portal.example", "curators": "desk@portal.example"})
    portal.load(urls, custodian="data@agency.example")
    for day in range(3):
        portal.crawl(day)
    portal.load(urls[:-1], custodian="data@agency.example")
    portal.run("notify", "--simulate-day", 2)
    with visiting(portal, headers=BEARER) as site:
        site.post("/api/actions", json={"kind": "snooze", "links": [2], "note": "Asked the agency."}).raise_for_status()
    settings = portal.settings
    now = settings.clock()()
    with portal.database() as database:
        with database.write() as connection:
            propose_url(connection, 4, f"{origin}/good.zip", "data@agency.example", now)
            add_move(connection, f"{origin}/old/", f"{origin}/new/", "", "a curator", now)
            request_checks(connection, [1], now)
            unsubscribe(connection, "other@agency.example", now)
            connection.execute(sources.update().values(location="catalogue.csv"))
        index_some(database)


def add_this_release(portal, postgres):
    (FOLDER / f"{__version__}.jsonl").write_text(portal.run("export").stdout)
    with closing(sqlite3.connect(portal.folder / "linkhealth.db")) as connection:
        connection.execute("VACUUM INTO ?", [str(portal.folder / "tidy.db")])
    (FOLDER / f"{__version__}.db.gz").write_bytes(gzip.compress((portal.folder / "tidy.db").read_bytes()))
    portal.run("copy", url := postgres.new_database())
    dump = subprocess.check_output([postgres.bin / "pg_dump", "--inserts", "--no-owner", url]).splitlines()
    sql = b"\n".join(line for line in dump if not line.startswith(b"\\"))  # those are for psql alone
    (FOLDER / f"{__version__}.sql.gz").write_bytes(gzip.compress(sql))


if __name__ == "__main__":
    server, smtp = Postgres(), MailServer().start()
    try:
        with tempfile.TemporaryDirectory() as folder, Web() as hosts:
            live_a_little(fresh := Portal(Path(folder)), hosts, smtp)
            add_this_release(fresh, server)
    finally:
        smtp.stop()
        server.remove()

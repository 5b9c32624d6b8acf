"""Who may read the files that we make, and what PostgreSQL's roles and poolers allow."""

import os
import re

import psycopg
import pytest

from tests.support.portal import Portal
from tests.support.programs import free_port, need, running
from tests.support.smtp import MailServer
from tests.support.web import static


@pytest.fixture
def open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_a_new_database_its_copy_and_the_request_log_are_private(portal, web, open_umask):
    portal.configure(crawl={"request_log": "requests.log"})
    portal.load([web.url("/a.zip", static())])
    portal.crawl(0)
    portal.run("copy", f"sqlite:///{portal.folder}/copy.db")
    with portal.database():
        for name in ("linkhealth.db", "linkhealth.db-wal", "linkhealth.db-shm", "copy.db", "requests.log"):
            assert (portal.folder / name).stat().st_mode & 0o777 == 0o600, name


def test_a_database_keeps_the_mode_that_its_owner_gave_it(portal):
    portal.load(["https://files.example/a.zip"])
    (portal.folder / "linkhealth.db").chmod(0o640)
    portal.run("ingest")
    assert (portal.folder / "linkhealth.db").stat().st_mode & 0o777 == 0o640


def test_a_role_that_does_not_own_its_database_is_told_a_fix_that_works(tmp_path, postgres):
    url = postgres.new_database()
    portal = Portal(tmp_path, url.replace("postgres@", "link-checker@"))
    portal.catalogue(["https://files.example/a.zip"])
    with psycopg.connect(url, autocommit=True) as administrator:
        administrator.execute('CREATE ROLE "link-checker" LOGIN')
        administrator.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        administrator.execute(re.search(r"ALTER DATABASE [^;]+", portal.run("ingest", exit_code=3).stderr)[0])
    portal.run("ingest")
    assert len(portal.export()) == 1


@pytest.fixture
def pooled_portal(tmp_path, postgres):
    """A portal behind a PgBouncer that resets the server's connection after every transaction."""
    program = need("pgbouncer", "install PgBouncer (Debian: pgbouncer)", ["/usr/sbin"])
    name, port = re.search(r"@/(\w+)", postgres.new_database())[1], free_port()
    config = postgres.folder / f"{name}.ini"
    config.write_text(
        f"[databases]\n{name} = host={postgres.folder} user=postgres\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_reset_query_always = 1\n"
    )
    with running([program, config], port, user="nobody" if os.geteuid() == 0 else None):
        yield Portal(tmp_path, f"postgresql://postgres@127.0.0.1:{port}/{name}")


def test_ingest_crawl_notify_and_copy_work_behind_pgbouncer_in_transaction_mode(pooled_portal, web, request):
    portal = pooled_portal
    urls = [web.url("/a.zip", static()) for _ in range(8)] + [web.host() + "/gone.zip"]
    portal.load(urls, custodian="rivers@agency.example")
    for day in range(3):
        portal.run("ingest")
        portal.crawl(day)
    assert sorted(portal.column("health")) == ["broken"] + ["healthy"] * 8
    server = MailServer().start()
    request.addfinalizer(server.stop)
    portal.configure(mail={"smtp_url": server.url, "sender": "links@portal.example"})
    portal.run("notify", "--simulate-day", 2)
    assert [message.recipients for message in server.take()] == [["rivers@agency.example"]]
    portal.run("copy", f"sqlite:///{portal.folder}/copy.db")

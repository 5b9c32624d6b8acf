"""One real `linkhealth schedule` and its Prefect server, which the tests share, in order. The last one stops it."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
import pytest
from sqlalchemy import func, select

from linkhealth.store.schema import checks
from tests.support.portal import Portal
from tests.support.prefect import PATIENCE, Machine, Prefect, is_alive
from tests.support.programs import LINKHEALTH, eventually, free_port, is_listening
from tests.support.smtp import MailServer
from tests.support.web import ARCHIVE, Reply, Web, static

pytestmark = pytest.mark.xdist_group("prefect")

ZONE = "Asia/Kathmandu"
SECRET = "hush-7f3a9c"


def window(opens_in, zone="UTC"):
    """An hour long, from the whole minute that this many minutes from now falls in."""
    opens = datetime.now(ZoneInfo(zone)) + timedelta(minutes=opens_in)
    return f"{opens:%H:%M}-{opens + timedelta(hours=1):%H:%M}"


def count_checks(portal):
    with portal.database() as database, database.read() as connection:
        return connection.scalar(select(func.count()).select_from(checks))


@dataclass
class Site:
    portal: Portal
    prefect: Prefect
    machine: Machine
    web: Web


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its window opens within a minute and a half, while the first tests run."""
    portal = Portal(tmp_path_factory.mktemp("site"))
    prefect = Prefect(portal.folder, free_port())
    portal.configure(own_hosts=[], timezone=ZONE, schedule={"port": prefect.port}, crawl={"window": window(300, ZONE)})
    with Web() as web, prefect.machine(portal, join=False) as machine:
        portal.catalogue([web.url(f"/a.zip?token={SECRET}", static()), web.host() + "/gone.zip"])
        portal.configure(crawl={"window": window(1.5, ZONE)})
        yield Site(portal, prefect, machine, web)


def test_the_simple_flow_ingests_and_crawls_now(site, portal, web):
    portal.catalogue([web.url("/a.zip", static()), web.host() + "/gone.zip"])
    command = [sys.executable, "-c", "from linkhealth.flows.runs import now; now()"]
    environment = site.prefect.environment(LINKHEALTH_CONFIG=str(portal.config))
    subprocess.run(command, env=environment, cwd=portal.folder, check=True, timeout=PATIENCE)
    assert sorted(portal.column("health")) == ["healthy", "suspect"]


def test_when_one_of_two_workers_is_killed_its_flow_runs_end_and_every_link_is_still_checked(
    site, postgres_portal, web
):
    portal, prefect, pool = postgres_portal, site.prefect, "pair"
    answer = Reply(ARCHIVE, type="application/zip", wait=3)
    portal.catalogue([f"{host}/{n}.zip" for host in [web.host(otherwise=answer) for _ in range(8)] for n in range(99)])
    schedule = {"shards": 2, "work_pool": pool, "takeover_seconds": 15}
    portal.configure(own_hosts=[], schedule=schedule, crawl={"window": window(300), "timeout": 60})

    def is_at_work(machine):
        return any(map(machine.is_running, prefect.runs("shard", pool, "RUNNING")))

    with prefect.machine(portal) as first, prefect.machine(portal, "--worker") as second:
        portal.configure(crawl={"window": window(-5)})
        eventually(lambda: is_at_work(first) and is_at_work(second) and count_checks(portal), PATIENCE)
        (night,) = prefect.runs("night", pool, "RUNNING")
        # The worse loss: the machine that runs the night itself, and one of its shards.
        lost = first if first.is_running(night) else second
        orphans = lost.children
        lost.process.kill()
        eventually(lambda: not any(map(is_alive, orphans)), PATIENCE)
        assert 0 < count_checks(portal) < 8 * 99
        answer.wait = 0
        eventually(lambda: len(prefect.runs("shard", pool, "COMPLETED")) >= 1, PATIENCE)
        eventually(lambda: count_checks(portal) >= 8 * 99, PATIENCE)
    assert portal.column("health") == ["healthy"] * 8 * 99
    assert count_checks(portal) == 8 * 99


def test_the_schedule_fires_by_itself_at_the_hour_that_it_announced(site):
    (run,) = eventually(lambda: site.prefect.runs("night", state="COMPLETED"), PATIENCE)
    planned = datetime.fromisoformat(run["expected_start_time"]).astimezone(ZoneInfo(ZONE))
    assert run["auto_scheduled"]
    assert planned.time() == site.portal.settings.calendar.opens
    assert f"Next ingest and crawl: {planned:%A %Y-%m-%d %H:%M} ({ZONE})" in site.machine.said
    assert sorted(site.portal.column("health")) == ["healthy", "suspect"]
    assert "Checked 2 since the window opened. Still due: 0." in site.prefect.summary(run)
    (by_day,) = site.prefect.deployment("day")["schedules"]
    assert by_day["schedule"]["cron"] == f"{planned.minute} {(planned.hour + 12) % 24} * * *"
    assert by_day["schedule"]["timezone"] == ZONE


def test_runs_that_were_missed_do_nothing(site):
    missed = [site.prefect.start(flow, at=datetime.now(UTC) - timedelta(days=2)) for flow in ("night", "day")]
    assert [site.prefect.ended(run)["state_name"] for run in missed] == ["Missed", "Missed"]


def test_a_slow_source_that_then_fails_costs_no_crawl_and_max_checks_holds_for_the_night(site):
    portal, host = site.portal, site.web.host(otherwise=static())

    def until_the_crawl_begins():
        while not site.web.seen_by(host):
            yield b" "

    slow = site.web.url(f"/records.json?token={SECRET}", Reply(until_the_crawl_begins(), pause=0.2))
    portal.load([f"{host}/{n}.zip" for n in range(10)], "more")
    sources = portal.values["sources"]
    portal.configure(sources=[{"name": "slow", "location": slow}, *sources], schedule={"ingest_minutes": 0.02})
    portal.configure(crawl={"max_checks": count_checks(portal) + 3})
    run = site.prefect.ended(site.prefect.start("night"))
    portal.configure(sources=sources, crawl={"max_checks": 1000})
    assert (run["state_type"], run["state"]["message"]) == ("FAILED", "Failed: Ingest.")
    tasks = {"Plan": "COMPLETED", "Ingest": "FAILED", "Crawl": "COMPLETED", "In all": "COMPLETED"}
    eventually(lambda: tasks.items() <= site.prefect.task_states(run).items())
    assert "slow: 0 records" in site.prefect.summary(run)
    assert len(site.web.seen_by(host)) == 3


def test_a_crawl_that_dies_on_a_single_machine_is_started_again(site):
    answer = Reply(ARCHIVE, type="application/zip", wait=1)
    host = site.web.host(otherwise=answer)
    site.portal.load([f"{host}/{n}.zip" for n in range(60)], "restarted")
    run = site.prefect.start("night")
    eventually(lambda: site.web.seen_by(host), PATIENCE)
    (shard,) = site.prefect.runs("shard", state="RUNNING")
    assert site.machine.is_running(shard)
    os.kill(int(shard["infrastructure_pid"]), signal.SIGKILL)
    answer.wait = 0
    assert site.prefect.ended(run)["state_type"] == "COMPLETED"
    assert "shard 1: Crashed.\n      shard 2: Completed." in site.prefect.summary(run)
    assert "Still due: 0." in site.prefect.summary(run)


def test_by_day_failures_are_confirmed_before_mail_goes(site):
    portal, web = site.portal, site.web
    dead, down_at_night = web.host() + "/dead.zip", web.url("/back.zip", static())
    portal.load([dead, down_at_night], "rivers", custodian="data@agency.example")
    for day in (-2, -1, 0):
        portal.observe(day, {dead: "not_found", down_at_night: "server_error"})
    with ExitStack() as stack:
        server = MailServer().start()
        stack.callback(server.stop)
        portal.configure(mail={"smtp_url": server.url, "sender": "links@portal.example"})
        run = site.prefect.ended(site.prefect.start("day"))
    assert run["state_type"] == "COMPLETED"
    (letter,) = server.take()
    text = letter.get_body("plain").get_content()
    assert dead in text and down_at_night not in text
    assert "Notify: Sent 1 message" in site.prefect.summary(run)


def test_the_server_needs_its_password_and_keeps_its_port(site):
    assert httpx.post(f"http://127.0.0.1:{site.prefect.port}/api/flow_runs/filter").status_code == 401
    assert (site.prefect.home / "password").stat().st_mode & 0o077 == 0
    command = [*LINKHEALTH, "schedule", "--config", site.portal.config]
    second = subprocess.run(command, env=site.prefect.environment(join=False), capture_output=True, text=True)
    assert second.returncode == 2 and f"cannot listen on port {site.prefect.port}" in second.stderr


def test_nothing_approaches_an_outside_host(site):
    assert site.prefect.ask("GET", "/collections/views/aggregate-worker-metadata")  # the work pools' page asks this
    assert site.prefect.ask("GET", "/admin/settings")["server"]["analytics_enabled"] is False
    assert site.prefect.outside_hosts == []


def test_ctrl_c_loses_no_check_ends_the_server_and_leaves_it_no_secret(site):
    host = site.web.host(otherwise=static(wait=0.5))
    site.portal.catalogue([f"{host}/{n}.zip?token={SECRET}" for n in range(500)], "long")
    site.prefect.start("now")
    eventually(lambda: len(site.web.seen_by(host)) > 4, PATIENCE)
    children = site.machine.children
    os.killpg(site.machine.process.pid, signal.SIGINT)
    assert site.machine.process.wait(PATIENCE) == 0

    checked = [row for row in site.portal.export() if row["source"] == "long" and row["outcome"]]
    assert len(checked) == len(site.web.seen_by(host)) < 500
    assert not is_listening(site.prefect.port)
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    kept = b"".join(path.read_bytes() for path in site.prefect.home.glob("prefect.db*"))
    assert "Traceback" not in site.machine.said
    assert b"Interrupted." in kept
    assert SECRET.encode() not in kept and SECRET not in site.machine.said
    assert b"linkhealth.db" not in kept and b"postgresql://" not in kept

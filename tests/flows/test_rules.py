"""What can be shown without a Prefect server."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, date, datetime, timedelta

import pytest

from linkhealth.crawl.scope import CrawlScope
from linkhealth.services.crawl import crawl
from linkhealth.services.schedule import latest_crawl_start, next_runs, timetable
from linkhealth.services.steps import await_database
from tests.support.programs import LINKHEALTH, eventually, free_port
from tests.support.web import static


def refusal(portal, *words, exit_code=2):
    command = [*LINKHEALTH, "schedule", "--config", portal.config, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert done.returncode == exit_code and "Traceback" not in done.stderr, done.stderr
    return done.stderr


@pytest.fixture(autouse=True)
def no_server(monkeypatch, tmp_path):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))


def test_it_insists_on_a_contact(portal):
    del portal.values["identity"]
    portal.configure(own_hosts=[])
    assert "needs a contact" in refusal(portal)


def test_it_insists_that_own_hosts_is_written_out(portal):
    assert "own_hosts = []" in refusal(portal)


@pytest.mark.parametrize(("shards", "words"), [(2, []), (1, ["--worker"])])
def test_many_machines_cannot_share_sqlite(portal, shards, words):
    portal.configure(own_hosts=[], schedule={"shards": shards})
    assert "PostgreSQL" in refusal(portal, *words)


def test_a_worker_needs_a_server_to_join(postgres_portal):
    postgres_portal.configure(own_hosts=[])
    assert "needs PREFECT_API_URL" in refusal(postgres_portal, "--worker")


def test_a_server_that_does_not_answer_is_named(portal, monkeypatch):
    portal.configure(own_hosts=[])
    monkeypatch.setenv("PREFECT_API_URL", url := f"http://127.0.0.1:{free_port()}/api")
    monkeypatch.setenv("PREFECT_CLIENT_MAX_RETRIES", "0")
    assert f"Prefect at {url}" in refusal(portal, exit_code=3)


def test_no_other_command_imports_prefect(portal, web):
    portal.catalogue([web.url("/a.zip", static())])
    script = """
import sys
from linkhealth.cli import main
for words in ["run"], ["plan"], ["notify"], ["schedule", "--help"]:
    main(["--config", sys.argv[1], *words], standalone_mode=False)
assert "prefect" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, portal.config], check=True, capture_output=True)


def test_the_next_runs_keep_to_the_wall_clock_when_it_changes(portal):
    portal.configure(timezone="Europe/Paris")
    night, day = next_runs(portal.settings, datetime(2027, 3, 27, 21, 30, tzinfo=UTC))
    assert (night.isoformat(), day.isoformat()) == ("2027-03-28T22:00:00+02:00", "2027-03-28T10:00:00+02:00")


def test_prefect_fires_once_a_day_as_the_window_opens_even_at_an_hour_that_is_skipped_or_repeated(portal):
    portal.configure(timezone="Europe/Paris", crawl={"window": "02:30-07:00"})
    script = """
import asyncio, datetime, sys
import linkhealth.flows
from prefect.server.schemas.schedules import CronSchedule
schedule = CronSchedule(cron=sys.argv[1], timezone=sys.argv[2])
for moment in asyncio.run(schedule.get_dates(365, datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC))):
    print(moment.timestamp())
"""
    times, first = timetable(portal.settings), date(2027, 1, 1).toordinal()
    fired = subprocess.check_output([sys.executable, "-c", script, times.night, times.timezone], text=True)
    calendar = portal.settings.calendar
    assert list(map(float, fired.split())) == [calendar.opening(first + n).timestamp() for n in range(365)]


@pytest.mark.parametrize(("hour", "minutes"), [(22, 60), (5, 15)])
def test_the_ingest_is_given_an_hour_or_a_quarter_of_what_is_left(portal, hour, minutes):
    now = datetime(2027, 1, 5, hour, tzinfo=UTC)
    assert latest_crawl_start(portal.settings, now) - now == timedelta(minutes=minutes)


def open_window():
    opens = datetime.now(UTC) - timedelta(hours=1)
    return f"{opens:%H:%M}-{opens + timedelta(hours=3):%H:%M}"


def crawl_tonight(portal):
    with portal.context() as context:
        return crawl(context, CrawlScope(nightly=True))


def test_max_checks_holds_for_the_night_across_workers_and_restarts(each_portal, web):
    hosts = [web.host(otherwise=static()) for _ in range(6)]
    each_portal.configure(crawl={"window": open_window(), "max_checks": 17}, schedule={"shards": 3})
    each_portal.load([f"{host}/{n}.zip" for host in hosts for n in range(10)])
    with ThreadPoolExecutor() as pool:
        assert sum(summary.checked for summary in pool.map(crawl_tonight, [each_portal] * 3)) == 17
    again = crawl_tonight(each_portal)
    assert (again.checked, again.stopped_by) == (0, "max_checks")
    each_portal.configure(crawl={"max_checks": 20})
    assert crawl_tonight(each_portal).checked == 3


def test_a_worker_that_starts_later_finds_its_share_of_the_hosts_free(portal, web):
    hosts = [web.host(otherwise=static(wait=0.4)) for _ in range(4)]
    portal.configure(crawl={"window": open_window(), "host_concurrency": 1}, schedule={"shards": 2})
    portal.load([f"{host}/{n}.zip" for host in hosts for n in range(8)])
    with ThreadPoolExecutor() as pool:
        first = pool.submit(crawl_tonight, portal)
        eventually(lambda: any(map(web.seen_by, hosts)))
        assert (crawl_tonight(portal).checked, first.result().checked) == (16, 16)


def test_one_worker_checks_everything_when_the_others_never_start(portal, web):
    portal.configure(crawl={"window": open_window()}, schedule={"shards": 3})
    portal.load([web.url("/a.zip", static()) for _ in range(7)])
    assert crawl_tonight(portal).checked == 7


def test_a_step_waits_for_a_database_that_is_restarting(postgres_portal, postgres):
    postgres.stop()
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(await_database, postgres_portal.settings)
        is_waiting = not wait([opening], timeout=0.5).done
        postgres.start()
        opening.result().database.close()
    assert is_waiting

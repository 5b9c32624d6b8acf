from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import func, select

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import Outcome
from linkhealth.domain.health import HealthRule, HealthState
from linkhealth.domain.reasons import Reason
from linkhealth.services.crawl import crawl
from linkhealth.store.schema import checks
from tests.support.shelf import Shelf, folder
from tests.support.web import MISSING, Reply, static


def crawl_on(portal, day):
    with portal.context(day) as context:
        return crawl(context)


def test_a_clock_that_was_a_year_ahead_leaves_no_harm(web, each_portal, caplog):
    portal, busy = each_portal, [static()]
    portal.configure(rehearsal=False)
    portal.load([web.url("/a.zip", static()), web.url("/b.zip", MISSING), web.url("/c.zip", lambda _: busy[0])])
    crawl_on(portal, 0)
    busy[0] = Reply(status=503, headers={"Retry-After": 3600})
    crawl_on(portal, 365)
    assert "correct this machine's clock" in caplog.text
    with portal.database() as database, database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(checks)) == 6
    busy[0] = static()
    assert crawl_on(portal, 1).checked == 3
    latest = max(map(datetime.fromisoformat, portal.column("last_checked_at")))
    assert latest < datetime.now(UTC) + timedelta(days=2)
    crawl_on(portal, 2)
    assert portal.column("health") == ["healthy", "broken", "healthy"]


def test_a_clock_that_is_behind_rewrites_no_history(web, portal, caplog):
    portal.configure(rehearsal=False)
    portal.load([web.url("/a.zip", static())])
    for day in (0, 10, 20):
        crawl_on(portal, day)
    before = portal.column("last_ok_at")
    crawl_on(portal, -3000)
    assert "seems to be behind" in caplog.text
    assert portal.column("last_ok_at") == before


@pytest.mark.parametrize(("opens", "closes"), [(time(2), time(3)), (time(2, 30), time(3, 30)), (time(4), time(5))])
def test_a_window_keeps_its_length_when_the_clocks_skip_its_opening(opens, closes):
    calendar = Calendar(opens, closes, ZoneInfo("Europe/Paris"))
    assert calendar.length(date(2027, 3, 28).toordinal()) == timedelta(hours=1)


@pytest.mark.parametrize(("broken_after", "hours"), [(2, 16), (3, 40), (4, 64)])
def test_a_link_is_not_broken_until_its_days_have_really_passed(broken_after, hours):
    rule = HealthRule(Calendar(time(22), time(6), UTC), 2, broken_after)
    first = datetime(2027, 1, 4, 21, 58, tzinfo=UTC)

    def fail(state, after):
        return rule.advance(state, Outcome.FAILED, Reason.NOT_FOUND, first + timedelta(hours=after))

    state = HealthState()
    for after in (0, 12.03, 24.1, 48.1)[:broken_after]:
        state = fail(state, after)
    assert (state.health, state.consecutive_failures) == ("failing", broken_after)
    assert (fail(state, hours - 0.1).health, fail(state, hours).health) == ("failing", "broken")


def test_a_clock_that_was_ahead_does_not_leave_listed_files_unfetched(web, portal):
    portal.configure(rehearsal=False)
    shelf = Shelf(web, folder("rivers", 30), lists=True)
    portal.load(shelf.urls)
    crawl_on(portal, 0)
    crawl_on(portal, 365)
    web.log.clear()
    crawl_on(portal, 1)
    assert {seen.path for seen in web.log} >= set(folder("rivers", 30))

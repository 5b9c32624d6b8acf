from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkhealth.domain.calendar import Calendar
from linkhealth.domain.enums import Health, Outcome
from linkhealth.domain.health import HealthRule, HealthState
from linkhealth.domain.reasons import Reason

NIGHTS = Calendar(time(22), time(6), ZoneInfo("Europe/Oslo"))
RULE = HealthRule(NIGHTS)
SEEN = {"+": None, "x": Reason.NOT_FOUND, "?": Reason.BLOCKED, "~": Reason.UNAVAILABLE, "t": Reason.THROTTLED}

# Lord Howe shifts by half an hour, and Santiago at midnight.
zones = st.sampled_from(["UTC", "Europe/Oslo", "America/Santiago", "Australia/Lord_Howe", "Pacific/Kiritimati"])
hours = st.sampled_from([time(0), time(0, 30), time(2, 15), time(2, 30), time(9), time(22), time(23, 30)])
calendars = st.builds(Calendar, hours, hours, zones.map(ZoneInfo))
starts = st.sampled_from(
    [datetime(2027, month, day, tzinfo=UTC) for month, day in [(3, 25), (4, 1), (9, 2), (10, 1), (10, 28)]]
)
gaps = st.integers(1, 40 * 60).map(lambda minutes: timedelta(minutes=minutes))


def stories(signs):
    return st.lists(st.tuples(gaps, st.sampled_from(signs)), min_size=1, max_size=25)


def advance(rule, state, sign, now):
    reason = SEEN[sign]
    return rule.advance(state, reason.outcome if reason else Outcome.OK, reason, now)


def live(rule, now, story):
    state = HealthState()
    for gap, sign in story:
        now += gap
        before, state = state, advance(rule, state, sign, now)
        yield now, sign, before, state


@pytest.mark.parametrize(
    ("nights", "last_health", "count"),
    [
        ("x", "suspect", 1),
        ("xx", "failing", 2),
        ("xxxx", "broken", 4),
        ("xxx+", "healthy", 0),
        ("xx?", "unverifiable", 2),
        ("xx?x", "broken", 3),
        ("+~~~", "healthy", 0),
        ("+~~~~", "suspect", 1),
        ("~~~~~~", "broken", 3),
        ("~~~?~~~", "unverifiable", 0),
        ("tttt", "suspect", 0),
        ("ttttttttt", "failing", 0),
        ("xxxttttt", "broken", 3),
        ("xxx?ttttt", "failing", 3),
    ],
)
def test_one_check_a_night(nights, last_health, count):
    *_, (_, _, _, last) = live(RULE, datetime(2027, 3, 25, 22, tzinfo=UTC), [(timedelta(days=1), n) for n in nights])
    assert (last.health, last.consecutive_failures) == (last_health, count)


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("2027-06-01 23:00", "2027-06-02 01:00", 1),  # one night, across midnight
        ("2027-06-01 22:30", "2027-06-02 21:30", 1),  # far apart, but the window has not opened again
        ("2027-06-01 21:00", "2027-06-01 23:00", 1),  # a new day, but too soon
        ("2027-06-01 10:00", "2027-06-01 22:00", 2),
    ],
)
def test_a_second_failure_needs_a_new_day_and_twelve_hours(first, second, count):
    state = HealthState()
    for local in (first, second):
        state = advance(RULE, state, "x", datetime.fromisoformat(local).replace(tzinfo=NIGHTS.zone).astimezone(UTC))
    assert state.consecutive_failures == count


def test_a_day_with_another_outcome_is_no_day_of_bad_moments():
    story = [(timedelta(days=1), "+"), (timedelta(minutes=1), "~")] + [(timedelta(days=1), "~")] * 3
    *_, (_, _, _, last) = live(RULE, datetime(2027, 6, 1, 12, tzinfo=UTC), story)
    assert (last.health, last.undetermined_days) == (Health.HEALTHY, 3)


@given(calendars, starts, stories("+x?~t"), st.integers(1, 5))
def test_broken_takes_that_many_distinct_days_since_the_last_success(calendar, start, story, broken_after):
    counted = []
    for now, sign, before, after in live(HealthRule(calendar, 1, broken_after), start, story):
        if sign == "+":
            counted = []
            assert (after.health, after.last_ok_at) == (Health.HEALTHY, now)
        else:
            assert after.last_ok_at == before.last_ok_at
        if after.consecutive_failures > before.consecutive_failures:
            assert sign in "x~"
            counted.append(now)
        assert after.consecutive_failures == len(counted)
        assert after.health is not Health.BROKEN or len(counted) >= broken_after
        assert all(b - a >= timedelta(hours=12) and calendar.day(a) < calendar.day(b) for a, b in pairwise(counted))


@given(calendars, starts, stories("xt?"))
def test_our_own_rate_neither_breaks_nor_mends(calendar, start, story):
    for _, sign, before, after in live(HealthRule(calendar), start, story):
        if sign == "t":
            assert (after.health is Health.BROKEN) == (before.health is Health.BROKEN)


@given(calendars, starts, st.integers(0, 8 * 24 * 60))
def test_every_moment_is_in_exactly_one_day(calendar, start, minutes):
    moment = start + timedelta(minutes=minutes)
    day = calendar.day(moment)
    assert calendar.opening(day) <= moment < calendar.opening(day + 1)
    assert timedelta(hours=23) <= calendar.opening(day + 1) - calendar.opening(day) <= timedelta(hours=25)


@pytest.mark.parametrize(("date", "hours"), [("2027-03-27", 7), ("2027-06-01", 8), ("2027-10-30", 9)])
def test_the_window_follows_the_wall_clock(date, hours):
    assert NIGHTS.length(datetime.fromisoformat(date).toordinal()) == timedelta(hours=hours)

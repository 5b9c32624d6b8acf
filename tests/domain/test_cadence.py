from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkhealth.domain.cadence import PRIORITY, next_due
from linkhealth.domain.enums import Outcome

URL = "https://files.example/a.zip"


@given(st.integers(1, 30), st.integers(0, 60))
def test_a_manual_check_shifts_nothing(cadence, days_later):
    first = next_due(1000, URL, cadence, Outcome.OK, timedelta())
    then = next_due(1000 + days_later, URL, cadence, Outcome.UNVERIFIABLE, timedelta())
    assert (then - first) % cadence == 0
    assert 1 <= then - (1000 + days_later) <= cadence


def test_the_load_is_even():
    nights = Counter(next_due(0, f"https://files.example/{n}.zip", 7, Outcome.OK, timedelta()) for n in range(7000))
    assert sorted(nights) == [1, 2, 3, 4, 5, 6, 7]
    assert all(900 < count < 1100 for count in nights.values())


@pytest.mark.parametrize(
    ("cadence", "outcome", "days_broken", "checks_in_four_weeks"),
    [
        (7, Outcome.UNDETERMINED, 0, 28),
        (7, Outcome.FAILED, 13, 28),
        (1, Outcome.FAILED, 14, 4),
        (PRIORITY, Outcome.FAILED, 99, 28),
        (PRIORITY, Outcome.OK, 0, 28),
    ],
)
def test_trouble_is_checked_nightly_until_it_has_lasted(cadence, outcome, days_broken, checks_in_four_weeks):
    days = {next_due(day, URL, cadence, outcome, timedelta(days=days_broken)) for day in range(28)}
    assert len({day for day in days if day <= 28}) == checks_in_four_weeks

"""A list that is cut at the end of a line looks whole, so nothing may be lost when the rest comes back."""

import pytest
from sqlalchemy import select

from linkhealth.store.downtimes import downtimes
from tests.web.test_curating import act, curating, listed

URLS = [f"http://files.example/{n}.zip" for n in range(6)]


def ingest(portal, day, urls):
    portal.catalogue(urls, custodian="data@agency.example")
    portal.run("ingest", "--simulate-day", day)


def break_last_three(portal):
    ingest(portal, 0, URLS)
    for day in (1, 2, 3):
        portal.observe(day, dict.fromkeys(URLS[3:], "not_found"))


@pytest.mark.parametrize(("last_missed", "expected"), [(6, ["relocate", "remove", "retire"]), (20, ["relocate"])])
def test_decisions_outlast_a_brief_absence(each_portal, last_missed, expected):
    break_last_three(each_portal)
    with curating(each_portal) as api:
        act(api, "remove", links=[4], note="Gone for good.")
        act(api, "retire", links=[5])
        act(api, "relocate", links=[6], new_url=URLS[0])
        for day in (4, last_missed):
            ingest(each_portal, day, URLS[:3])
        assert listed(api, "changes") == []
        ingest(each_portal, last_missed + 1, URLS)
        assert sorted(listed(api, "changes", "change")) == expected


def test_health_and_downtimes_outlast_a_brief_absence(each_portal):
    def stored():
        with each_portal.database() as database, database.read() as connection:
            return connection.execute(select(downtimes).order_by(downtimes.c.id)).all(), each_portal.export()

    break_last_three(each_portal)
    before = stored()
    ingest(each_portal, 4, URLS[:3])
    ingest(each_portal, 5, URLS)
    assert stored() == before


def test_a_custodian_is_not_told_twice_of_a_link_that_was_briefly_absent(portal, office):
    break_last_three(portal)
    office.one(3)
    for day, urls in (4, URLS[:3]), (5, URLS):
        ingest(portal, day, urls)
        assert office.notify(day) == []

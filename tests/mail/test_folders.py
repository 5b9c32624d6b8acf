"""A folder that vanishes is told of in two digests, and healthy links otherwise keep their nights."""

import pytest
from sqlalchemy import select

from linkhealth.store.schema import targets
from tests.support.smtp import text_of

FOLDER = [f"https://files.example/data/rivers/{n}.zip" for n in range(70)]
BESIDE = [f"https://files.example/data/roads/{n}.zip" for n in range(20)]


def nights(portal):
    """In how many days each URL is due."""
    today = portal.settings.calendar.day(portal.settings.clock()())
    with portal.database() as database, database.read() as connection:
        return dict(connection.execute(select(targets.c.url, targets.c.due_day - today)).all())


def test_a_folder_that_vanishes_takes_two_digests(each_office):
    office = each_office
    office.load(*FOLDER, *BESIDE)
    office.mend(0, *FOLDER, *BESIDE)
    counts, checked = [], []
    for day in range(1, 8):
        due = [url for url, night in nights(office.portal).items() if night <= day]
        office.portal.observe(day, {url: "not_found" if url in FOLDER else "ok" for url in due})
        checked += [url for url in due if url in BESIDE]
        counts += [
            int(text_of(message).partition("NEWLY BROKEN (")[2].partition(")")[0]) for message in office.notify(day)
        ]
    assert (len(counts), sum(counts)) == (2, len(FOLDER))
    assert sorted(checked) == sorted(BESIDE)


@pytest.mark.parametrize(
    "found",
    [
        ["not_found"] * 2,
        ["ok", "not_found", "not_found", "not_found"],
        ["not_found", "not_found", "not_found", "ok"],
        ["timeout"] * 3,
    ],
)
def test_less_than_that_moves_no_night(office, found):
    office.load(*FOLDER)
    office.mend(0, *FOLDER)
    before = nights(office.portal)
    office.portal.observe(1, dict(zip(FOLDER, found, strict=False)))
    assert all(nights(office.portal)[url] == before[url] for url in FOLDER[len(found) :: 8])


def test_links_that_never_worked_move_no_night(office):
    office.load(*FOLDER)
    office.mend(0, *FOLDER[3:])
    before = nights(office.portal)
    office.fail(1, *FOLDER[:3])
    assert all(nights(office.portal)[url] == before[url] for url in FOLDER[3::8])

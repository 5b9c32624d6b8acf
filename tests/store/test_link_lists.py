"""Lists must be the same whichever plan reads them, so each is compared with a plain filter over all the links."""

from datetime import timedelta

import pytest
from linkhealth.store.desk.filters import WORST_FIRST, LinkFilter
from linkhealth.store.desk.freshness import Part, known_absent, refresh, size
from linkhealth.store.desk.listing import Sort, list_links
from linkhealth.store.desk.places import Place
from linkhealth.store.desk.rows import link_rows

from linkhealth.domain.enums import ROLES
from linkhealth.domain.search_terms import search_terms
from linkhealth.errors import UsageError
from tests.benchmarks.filling import LICENCE, fill

SORTS_ALL, WALKS = 10**6, 0


def paged(database, settings, now, wanted, **options):
    found, after = [], None
    while True:
        with database.read() as connection:
            page = list_links(connection, settings, now, wanted, after=after, **options)
        found += page.links
        if not (after := page.next):
            return found


def search(portal, text):
    settings = portal.settings
    now = settings.clock()()
    with portal.database() as database:
        refresh(database, settings, now, Part.WORDS)
        by_plan = [paged(database, settings, now, LinkFilter(q=text), few=few) for few in (SORTS_ALL, WALKS)]
    assert by_plan[0] == by_plan[1]
    return [link.record for link in by_plan[0]]


def test_every_plan_gives_each_matching_link_once_worst_first(each_portal):
    each_portal.configure(own_hosts=["host0.invalid"])
    settings = each_portal.settings
    now = settings.clock()()
    cases = [
        ({}, lambda link: True),
        ({"health": "healthy", "role": "service"}, lambda link: (link.health, link.role) == ("healthy", "service")),
        ({"source": "regions"}, lambda link: link.source == "regions"),
        ({"source": "newcomer"}, lambda link: link.source == "newcomer"),
        ({"publisher": "Publisher 0"}, lambda link: link.publisher == "Publisher 0"),
        ({"host": "https://WWW.host0.invalid/x"}, lambda link: link.host == "host0.invalid"),
        ({"protocol": "wms"}, lambda link: link.protocol == "wms"),
        ({"reason": "robots"}, lambda link: link.reason == "robots"),
        ({"view": "own"}, lambda link: link.own),
        ({"view": "gated"}, lambda link: link.reason == "blocked"),
        ({"view": "repairs"}, lambda link: link.repair),
        ({"view": "decisions"}, lambda link: link.health == "broken" and now - link.health_since >= timedelta(90)),
        ({"q": "rivers surv"}, lambda link: link.title.startswith("Rivers")),
        ({"q": LICENCE}, lambda link: link.url == LICENCE),
    ]
    with each_portal.database() as database:
        fill(database, settings, 1200)
        refresh(database, settings, now, Part.WORDS)
        with database.read() as connection:
            everything = link_rows(connection, range(1, size(connection) + 1), now)
        for given, matches in cases:
            expected = sorted(link.id for link in everything if matches(link))
            assert expected, given
            for few in (SORTS_ALL, WALKS):
                for sort in Sort if len(expected) < 500 or not given else [Sort.ROLE]:
                    limit = len(expected) // 4 + 1
                    found = paged(database, settings, now, LinkFilter(**given), sort=sort, few=few, limit=limit)
                    assert sorted(link.id for link in found) == expected, (given, few, sort)
                    healths = [WORST_FIRST.index(link.health) for link in found]
                    assert healths == sorted(healths)


@pytest.mark.parametrize("few", [SORTS_ALL, WALKS])
def test_each_sort_orders_the_links_of_one_health(each_portal, few):
    settings = each_portal.settings
    keys = {
        Sort.ROLE: lambda link: ROLES.index(link.role),
        Sort.HOST: lambda link: link.host,
        Sort.LONGEST: lambda link: link.health_since.timestamp(),
        Sort.NEWEST: lambda link: -link.health_since.timestamp(),
    }
    with each_portal.database() as database:
        fill(database, settings, 800)
        for sort, key in keys.items():
            wanted = LinkFilter(health="unverifiable")
            found = paged(database, settings, settings.clock()(), wanted, sort=sort, few=few, limit=7)
            assert len(set(map(key, found))) > 1
            assert found == sorted(found, key=key)


def test_a_list_finds_links_that_have_changed_health_since_the_tallies(each_portal):
    urls = [f"https://files.example/{n}.zip" for n in range(4)]
    each_portal.load(urls)
    settings, wanted = each_portal.settings, LinkFilter(source="catalogue")
    now = settings.clock()()
    with each_portal.database() as database:
        refresh(database, settings, now, Part.HEALTH)
        each_portal.observe(0, {urls[0]: "ok", urls[2]: "dns", urls[3]: "dns"})
        with database.read() as connection:
            absent = known_absent(connection, wanted)
        assert "suspect" in absent.healths
        found = paged(database, settings, now, wanted, absent=absent, few=WALKS, limit=1)
        assert [link.record for link in found] == ["r2", "r3", "r1", "r0"]

        each_portal.load([*urls, "https://files.example/new.zip"])
        with database.read() as connection:
            assert known_absent(connection, wanted) is None


def test_search_ignores_case_and_accents_and_follows_a_changed_title(each_portal):
    rows = [
        {"url": "https://files.example/Zones%20inondables.zip", "title": "Überschwemmung 100%"},
        {"url": "https://files.example/b.zip?token=hunter2", "title": "東京都の河川"},
    ]
    each_portal.load(rows)
    for text in ("uberschw", "ÜBERSCHWEMMUNG", "zones inond", "files.example/Zones", "r0"):
        assert search(each_portal, text) == ["r0"], text
    assert search(each_portal, "河川") == ["r1"]
    for text in ("hunter2", "%", "' OR 1 --", '"zones" OR b*'):
        assert search(each_portal, text) == [], text

    each_portal.load([{**rows[0], "title": "Hochwasser"}, rows[1]])
    assert search(each_portal, "hochwasser") == ["r0"]
    assert search(each_portal, "uberschw") == []


def test_words_leave_out_what_every_link_has():
    assert search_terms("https://www.Files.example/a_b.zip") == ["files", "example", "a", "b", "zip"]


@pytest.mark.parametrize(
    "after",
    ["nonsense", "é", Place("healthy", "role", ["x", 1, 1]).encoded(), Place("healthy", "role", [2**70]).encoded()],
)
def test_a_damaged_place_is_refused_clearly(portal, after):
    settings = portal.settings
    with portal.database() as database, database.read() as connection, pytest.raises(UsageError, match="first page"):
        list_links(connection, settings, settings.clock()(), LinkFilter(), after=after)

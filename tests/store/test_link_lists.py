"""Lists must be the same however they are read, so each is compared with a plain filter over all the links."""

from datetime import timedelta, timezone

import pytest

from linkhealth.domain.enums import ROLES, WORST_FIRST
from linkhealth.domain.search_terms import search_terms
from linkhealth.errors import UsageError
from linkhealth.store import link_lists
from linkhealth.store import search as search_index
from linkhealth.store.cursors import Cursor
from linkhealth.store.filters import LinkFilter
from linkhealth.store.link_lists import Sort, list_links
from linkhealth.store.link_view import read_links
from linkhealth.store.stats import view_totals
from tests.benchmarks.filling import LICENCE, fill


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
    with portal.database() as database:
        search_index.index_some(database)
        return [link.record for link in paged(database, settings, settings.clock()(), LinkFilter(q=text))]


@pytest.fixture(params=[10**6, 0], ids=["small", "large"])
def any_size(request, monkeypatch):
    """Lists of many links are read in another way than lists of a few."""
    for module in (link_lists, search_index):
        monkeypatch.setattr(module, "FEW", request.param)


def test_a_list_has_each_matching_link_once_worst_first(each_portal, any_size):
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
        search_index.index_some(database)
        with database.read() as connection:
            everything = read_links(connection, now)
        for given, matches in cases:
            expected = sorted(link.id for link in everything if matches(link))
            assert expected, given
            with database.read() as connection:
                total = list_links(connection, settings, now, LinkFilter(**given), limit=1).total
            assert total == len(expected) or (total is None and not link_lists.FEW), given
            for sort in Sort if len(expected) < 500 or not given else [Sort.ROLE]:
                limit = len(expected) // 4 + 1
                found = paged(database, settings, now, LinkFilter(**given), sort=sort, limit=limit)
                assert sorted(link.id for link in found) == expected, (given, sort)
                healths = [WORST_FIRST.index(link.health) for link in found]
                assert healths == sorted(healths)


def test_links_come_due_for_a_decision_at_the_very_moment(each_portal):
    settings = each_portal.settings
    with each_portal.database() as database:
        fill(database, settings, 1200)
        with database.read() as connection:
            broken = [link for link in read_links(connection, settings.clock()()) if link.health == "broken"]
            moments = sorted(link.health_since + timedelta(90) for link in broken)
            assert len(set(moments)) > 3
            for now in (moment + timedelta(seconds=shift) for moment in set(moments) for shift in (-1, 0, 86400)):
                due = view_totals(connection, settings, now.astimezone(timezone(timedelta(hours=13))))["decisions"]
                assert due == sum(moment <= now for moment in moments)


def test_each_sort_orders_the_links_of_one_health(each_portal):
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
            found = paged(database, settings, settings.clock()(), wanted, sort=sort, limit=7)
            assert len(set(map(key, found))) > 1
            assert found == sorted(found, key=key)


def test_search_ignores_case_and_accents_and_follows_a_changed_title(each_portal, any_size):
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
    [
        "nonsense",
        "é",
        Cursor("unchecked", "role", ["x", 1, 1]).encoded(),
        Cursor("unchecked", "role", [2**70]).encoded(),
    ],
)
def test_a_damaged_cursor_is_refused_clearly(portal, after):
    portal.load([LICENCE])
    settings = portal.settings
    with portal.database() as database, database.read() as connection, pytest.raises(UsageError, match="first page"):
        list_links(connection, settings, settings.clock()(), LinkFilter(), after=after)


def test_a_whole_list_has_each_link_once_though_a_crawl_changes_their_health(portal):
    urls = [f"https://files.example/{n}.zip" for n in range(2100)]
    portal.load(urls)
    with portal.context() as context:
        chunks = link_lists.all_links(context.database, context.settings, context.clock(), LinkFilter(), Sort.ROLE)
        found = next(chunks)
        portal.observe(0, {urls[0]: "ok", urls[-1]: "not_found"})
        found += next(chunks)
    assert [link.url for link in found] == urls

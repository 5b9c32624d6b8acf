import threading
from urllib.parse import urlsplit

import pytest

from linkhealth.crawl.scope import CrawlScope
from linkhealth.services.crawl import crawl
from linkhealth.services.repairs import recheck_repairs
from tests.support.agencies import OUTSIDE
from tests.support.web import MISSING, RESET, SILENCE, Reply, redirect, static


def notice(seen, title="Stop"):
    return Reply(f"<title>{title}</title><p>Access to http://{seen.address}{seen.path} is not allowed by policy.")


@pytest.mark.parametrize("fault", [RESET, notice, "no name"])
def test_most_hosts_failing_in_one_way_is_us_though_one_answers(agencies, portal, fault):
    portal.load([agencies.url(name) for name in ["intranet.example", *OUTSIDE]])
    portal.crawl(0)
    for name in OUTSIDE:
        agencies.faults[name] = agencies.names.pop(name) if fault == "no name" else fault
    for day in (1, 2):
        assert "6 of 7 unrelated hosts" in portal.crawl(day, exit_code=3).stderr
    assert set(portal.column("health")) == {"healthy"}
    portal.crawl(2, "--network-is-fine")
    assert portal.column("health") == ["healthy"] + ["suspect"] * 6


def test_an_own_host_does_not_vouch_for_our_network(agencies, each_portal):
    each_portal.configure(own_hosts=["portal.example"])
    each_portal.load([agencies.url(name) for name in ["portal.example", *OUTSIDE[:3]]])
    each_portal.crawl(0)
    agencies.faults = dict.fromkeys(OUTSIDE, RESET)
    each_portal.crawl(1, exit_code=3)
    assert set(each_portal.column("health")) == {"healthy"}


def test_hosts_of_one_registered_domain_count_as_one(agencies, portal):
    theirs = [f"maps{n}.county.gov.uk" for n in range(12)]
    portal.load([agencies.url(name) for name in theirs + [f"town{n}.gov.uk" for n in range(5)]])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(theirs, RESET)
    portal.crawl(1)
    assert portal.column("health") == ["suspect"] * 12 + ["healthy"] * 5


def test_files_that_vanish_everywhere_at_once_have_vanished(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(OUTSIDE, MISSING)
    portal.crawl(1)
    assert set(portal.column("health")) == {"suspect"}


WITNESSES = [f"data.town{n}.example" for n in range(7)]


def few_due(agencies, portal):
    """Thirteen hosts work, and only those in OUTSIDE will be checked."""
    portal.load([agencies.url(name) for name in OUTSIDE], "due")
    portal.load([agencies.url(name) for name in WITNESSES], "others")
    portal.crawl(0)


@pytest.mark.parametrize("fault", [RESET, notice])
def test_hosts_that_die_together_when_few_are_due_have_died_if_the_others_work(agencies, portal, fault):
    few_due(agencies, portal)
    agencies.faults = dict.fromkeys(OUTSIDE, fault)
    portal.crawl(1, "--source", "due")
    assert portal.column("health") == ["suspect"] * 6 + ["healthy"] * 7


@pytest.mark.parametrize("fault", [RESET, notice])
def test_hosts_that_are_not_due_and_fail_alike_confirm_our_outage(agencies, portal, fault):
    few_due(agencies, portal)
    agencies.faults = dict.fromkeys(OUTSIDE + WITNESSES[1:], fault)
    portal.crawl(1, "--source", "due", exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


@pytest.mark.parametrize("fault", [RESET, notice])
def test_our_outage_withdraws_no_repair(agencies, web, portal, fault):
    urls = [agencies.url(name) for name in OUTSIDE]
    routes = {"/a.zip": static()}
    portal.load([web.host(routes) + "/a.zip", *urls])
    portal.crawl(0)
    routes["/a.zip"] = redirect(urls[0], 301)
    portal.crawl(1)
    routes.clear()
    portal.crawl(2)
    assert portal.column("repair_url")[0] == urls[0]
    agencies.faults = dict.fromkeys(OUTSIDE, fault)
    routes["/a.zip"] = routes["/robots.txt"] = fault
    portal.crawl(10, exit_code=3)
    assert portal.column("repair_url")[0] == urls[0]
    if fault is RESET:
        with portal.context(10) as context:
            assert recheck_repairs(context, [1]) == set()
        assert portal.column("repair_url")[0] == urls[0]
    agencies.faults = {OUTSIDE[0]: fault}
    routes.clear()  # or this host, picked as a witness at random, would still show the outage
    portal.crawl(11)
    assert portal.column("repair_url")[0] is None


def test_a_crawl_that_reaches_only_a_few_of_the_hosts_still_sees_our_outage(agencies, portal):
    few_due(agencies, portal)
    agencies.faults = dict.fromkeys(OUTSIDE + WITNESSES, notice)
    portal.configure(crawl={"max_checks": 3})
    portal.crawl(1, exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


@pytest.mark.parametrize("fault", [RESET, notice])
def test_our_outage_is_seen_on_a_night_when_one_host_is_due(agencies, portal, fault):
    portal.load([agencies.url("data.due.example")], "due")
    portal.load([agencies.url(name) for name in ["intranet.example", *WITNESSES]], "others")
    portal.crawl(0)
    agencies.faults = dict.fromkeys(["data.due.example", *WITNESSES], fault)
    portal.crawl(1, "--source", "due", exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


def test_a_web_filter_blames_no_new_link_on_a_night_when_nothing_else_is_due(agencies, portal):
    few_due(agencies, portal)
    portal.load([agencies.url("data.new.example")], "new")
    agencies.faults = dict.fromkeys(agencies.names, notice)
    portal.crawl(1, "--source", "new", exit_code=3)
    assert set(portal.column("health")) == {"healthy", "unchecked"}


def test_a_lone_failure_on_a_quiet_night_costs_two_other_hosts_one_request_each(agencies, web, portal):
    portal.load([agencies.url("data.due.example")], "due")
    portal.load([agencies.url(name) for name in WITNESSES], "others")
    portal.crawl(0)
    agencies.faults = {"data.due.example": notice}
    web.log.clear()
    portal.crawl(1, "--source", "due")
    assert portal.column("health") == ["suspect"] + ["healthy"] * 7
    assert [seen.path for seen in web.log if "town" in seen.headers["host"]] == ["/robots.txt"] * 2


NEW_SITE = Reply("<title>Open data</title><p>Welcome to the town's new portal. Search for datasets here.")


@pytest.mark.parametrize(
    ("count", "fault", "health"),
    [(2, RESET, "broken"), (4, NEW_SITE, "broken"), (2, Reply("<h1>Forbidden</h1>", 403), "unverifiable")],
)
def test_the_few_domains_of_a_small_catalogue_can_fail_together(agencies, portal, count, fault, health):
    portal.load([agencies.url(name) for name in OUTSIDE[:count]])
    for day in range(4):
        portal.crawl(day)
        agencies.faults = dict.fromkeys(OUTSIDE, fault)
    assert portal.column("health") == [health] * count


def test_a_portals_few_outside_hosts_that_die_one_by_one_are_no_outage(agencies, portal):
    portal.configure(own_hosts=["portal.example"])
    portal.load([agencies.url(name) for name in ["portal.example", *OUTSIDE[:3]]])
    for day in range(6):
        agencies.faults = dict.fromkeys(OUTSIDE[:day], RESET)
        portal.crawl(day)
    assert portal.column("health") == ["healthy"] + ["broken"] * 3


def test_two_domains_show_a_web_filter_that_says_what_it_is(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE[:2]])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(OUTSIDE, lambda seen: notice(seen, "Web filter"))
    portal.crawl(1, exit_code=3)
    assert set(portal.column("health")) == {"healthy"}
    del agencies.faults[OUTSIDE[1]]
    portal.crawl(2)
    assert portal.column("health") == ["suspect", "healthy"]


def busy_host(web, answer, count=40):
    origin = web.host(otherwise=answer)
    return [f"{origin}/{n}/a.zip" for n in range(count)]


@pytest.mark.parametrize("words", [["--all"], []], ids=["all", "due"])
def test_a_web_filter_that_starts_when_one_busy_host_is_left_blames_nothing(agencies, web, portal, words):
    starts_after = [1000]

    def answer(seen):
        starts_after[0] -= 1
        if starts_after[0] >= 0:
            return MISSING if seen.path.endswith(("/", ".txt")) else static()
        agencies.faults = dict.fromkeys(OUTSIDE, notice)
        return notice

    portal.configure(crawl={"host_delay": 0.02})
    portal.load([*map(agencies.url, OUTSIDE), *busy_host(web, answer)])
    portal.crawl(0)
    starts_after[0] = 25
    portal.run("crawl", *words, "--simulate-day", 8, exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


def test_a_late_web_filter_blames_no_host_that_has_so_far_only_redirected(agencies, web, portal):
    def old_site(seen):
        if seen.path == "/robots.txt" and not agencies.faults:
            return redirect(new_site + seen.path, 301)
        if is_filtered and not agencies.faults:
            time_for_the_others = Reply(status=302, headers={"Location": "/b.zip"}, wait=1)
            if seen.path == "/a.zip":
                return time_for_the_others
            agencies.faults = dict.fromkeys(OUTSIDE, notice)
        return notice if agencies.faults else redirect(new_site + seen.path, 301)

    is_filtered, new_site = False, web.host({"/robots.txt": MISSING}, static())
    portal.load([web.host(otherwise=old_site) + "/a.zip", *map(agencies.url, OUTSIDE)])
    portal.crawl(0)
    is_filtered = True
    portal.crawl(1, exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


def test_a_busy_host_that_loses_its_files_half_way_is_blamed(agencies, web, portal):
    lost = set()
    urls = busy_host(
        web, lambda seen: MISSING if seen.path == "/robots.txt" else notice if seen.path in lost else static()
    )
    portal.configure(crawl={"host_delay": 0.02})
    portal.load([*urls, *map(agencies.url, OUTSIDE)])
    portal.crawl(0)
    lost.update(urlsplit(url).path for url in urls[20:])
    portal.crawl(1)
    assert portal.column("health") == ["healthy"] * 20 + ["suspect"] * 20 + ["healthy"] * 6


@pytest.mark.parametrize(("failing", "health"), [(8, "healthy"), (2, "suspect")])
def test_workers_that_each_hear_few_hosts_agree_on_who_is_at_fault(agencies, postgres_portal, failing, health):
    portal, names = postgres_portal, [*OUTSIDE, *WITNESSES[:3]]
    portal.configure(schedule={"shards": 3})
    portal.load([agencies.url(name) for name in names])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(names[:failing], notice)
    summaries = portal.crawl_in_shards(8)
    assert portal.column("health") == [health] * failing + ["healthy"] * (9 - failing)
    assert any(summary.problem for summary in summaries) == (health == "healthy")


def test_hosts_that_die_in_the_course_of_a_night_add_up_to_no_outage(agencies, portal):
    dying, living = ([f"data.{kind}{n}.example" for n in range(20)] for kind in ("dying", "living"))
    portal.load([agencies.url(name) for name in [*dying, *living, "slow.example", "data.last.example"]])
    portal.crawl(0)
    agencies.faults = dict.fromkeys(dying, RESET) | {"data.last.example": Reply(raw=True, wait=0.3)}
    portal.crawl(1)
    assert portal.column("health") == ["suspect"] * 20 + ["healthy"] * 21 + ["suspect"]


def test_hosts_whose_last_visit_was_for_a_missing_file_still_show_our_outage(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    agencies.faults = dict.fromkeys(OUTSIDE, MISSING)
    portal.crawl(0)
    agencies.faults = dict.fromkeys(OUTSIDE, notice)
    portal.crawl(1, exit_code=3)
    assert set(portal.column("health")) == {"suspect"}


def test_a_first_crawl_behind_a_web_filter_blames_nothing(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    agencies.faults = dict.fromkeys(OUTSIDE, notice)
    portal.crawl(0, exit_code=3)
    assert set(portal.column("health")) == {"unchecked"}
    del agencies.faults[OUTSIDE[0]]
    portal.crawl(0)
    assert portal.column("health") == ["healthy"] + ["suspect"] * 5


def test_a_failure_is_decided_before_a_short_crawl_runs_out_of_time(agencies, web, portal):
    slow = busy_host(web, static(), count=100)
    portal.load([agencies.url(OUTSIDE[0]), slow[0]])
    portal.crawl(0)
    portal.load([portal.column("url")[0], *slow])
    portal.configure(crawl={"host_delay": 0.1, "max_minutes": 0.05})
    agencies.faults = {OUTSIDE[0]: lambda seen: MISSING if seen.path == "/robots.txt" else Reply("Oops", 500)}
    portal.crawl(1)
    assert portal.column("health")[0] == "suspect"


def test_a_crawl_that_is_told_to_stop_waits_for_no_silent_witness(agencies, web, portal):
    portal.load([agencies.url(OUTSIDE[0])], "due")
    portal.load([agencies.url(name) for name in WITNESSES], "others")
    portal.crawl(0)
    stop = threading.Event()
    agencies.faults = {OUTSIDE[0]: notice} | dict.fromkeys(WITNESSES, lambda seen: stop.set() or SILENCE)
    web.log.clear()
    with portal.context(8) as context:
        assert crawl(context, CrawlScope(source="due"), stop=stop).was_interrupted
    assert len([seen for seen in web.log if "town" in seen.headers["host"]]) <= 2
    assert set(portal.column("health")) == {"healthy"}

import json
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.checking import said, service
from tests.support.web import MISSING, RESET, SILENCE, Reply, redirect, static


def robots(text):
    return {"/robots.txt": Reply(text, type="text/plain")}


def keeps_pace(requests, delay):
    """A busy machine may note one request late, which makes the next seem early. So judge the whole stretch."""
    return requests[-1].at - requests[0].at >= (len(requests) - 2) * delay


def test_every_request_to_a_host_shares_its_pace(web, portal, names):
    target = web.host(otherwise=static(wait=0.12))
    address = urlsplit(target)
    spellings = ("coast.example", "www.coast.example", "coast.example.")
    names.update({name: [address.hostname] for name in spellings})
    mirrors = [
        web.host({"/robots.txt": MISSING}, lambda seen, name=name: redirect(f"http://{name}:{address.port}{seen.path}"))
        for name in spellings
    ]
    portal.configure(hosts=[{"pattern": "coast.example", "host_delay": 0.04}])
    portal.load([f"{mirror}/{n}.zip" for mirror in mirrors for n in range(8)])
    portal.crawl(0)
    requests = web.seen_by(target, robots=True)
    assert len(requests) == 27
    assert keeps_pace(requests, 0.04)
    assert max(seen.in_flight for seen in requests) == 2
    assert {seen.headers["user-agent"].partition(" ")[2] for seen in web.log} == {"(links@portal.example)"}


def test_a_host_that_throttles_is_slowed_and_then_sped_up_again(web, portal):
    origin = web.host(otherwise=lambda _: Reply(status=429) if 2 <= len(web.log) <= 4 else static())
    portal.configure(crawl={"host_delay": 0.03})
    portal.load([f"{origin}/{n}.zip" for n in range(25)])
    portal.crawl(0)
    gaps = [b.at - a.at for a, b in pairwise(web.seen_by(origin))]
    assert max(gaps[:4]) >= 0.2
    assert min(gaps[-8:]) < 0.1


def test_a_long_pause_is_kept_for_later_runs(web, each_portal):
    portal = each_portal
    origin = web.host({"/robots.txt": MISSING}, Reply(status=429, headers={"Retry-After": 999_999}))
    portal.configure(crawl={"host_concurrency": 1})
    portal.load([f"{origin}/{n}.zip" for n in range(5)])
    portal.crawl(0)
    portal.crawl(0)
    assert len(web.seen_by(origin)) == 1
    assert portal.column("reason") == ["throttled", None, None, None, None]
    portal.crawl(1)
    assert len(web.seen_by(origin)) == 2


def test_robots_txt_is_obeyed_for_us_else_for_everyone(web):
    general = web.host(robots("User-agent: *\nDisallow: /*.zip$\nAllow: /open/\n"), static())
    ours = web.host(
        robots(
            "User-agent: *\nDisallow: /\n\nUser-agent: link\nDisallow: /\nUser-agent: LinkHealth/0.1\nDisallow: /b\n"
        ),
        static(),
    )
    urls = [f"{general}/a.zip", f"{general}/a.zip?v=2", f"{ours}/a.zip", f"{ours}/b.zip"]
    assert [said(url) for url in urls] == ["robots", "ok", "ok", "robots"]
    assert said(urls[0], hosts=[{"pattern": "127.*", "ignore_robots": True}]) == "ok"


def test_only_a_rule_that_names_us_fences_a_service(web):
    for agent, expected in [("*", "ok"), ("linkhealth", "robots")]:
        origin = web.host(robots(f"User-agent: {agent}\nDisallow: /"), service("wms 1.3.0"))
        assert said(f"{origin}/ows", "service", "wms") == expected


def test_crawl_delay_and_the_last_copy_of_robots_txt(web, each_portal):
    portal, routes = each_portal, robots("User-agent: *\nCrawl-delay: 0.1\nDisallow: /0")
    origin = web.host(routes, static())
    portal.load([f"{origin}/{n}.zip" for n in range(6)])
    portal.crawl(0)
    routes["/robots.txt"] = Reply(status=500)
    web.log.clear()
    portal.crawl(1)
    assert portal.column("reason") == ["robots"] + [None] * 5
    assert len(web.log) == 6
    assert keeps_pace(web.log, 0.1)


def test_an_excluded_host_is_not_even_redirected_to(web, portal):
    shy = web.url("/a.zip", static())
    portal.configure(hosts=[{"pattern": urlsplit(shy).hostname, "exclude": True}])
    portal.load([shy, web.url("/b.zip", redirect(shy))])
    portal.crawl(0)
    assert portal.column("reason") == ["robots"]
    assert not web.seen_by(shy, robots=True)


def test_a_silent_host_costs_a_handful_of_requests(web, portal):
    silent = web.host(otherwise=SILENCE)
    portal.configure(crawl={"timeout": 0.4})
    portal.load([f"{silent}/{n}.zip" for n in range(200)])
    portal.crawl(0)
    assert set(portal.column("reason")) == {"timeout"}
    assert len(web.log) <= 6


def test_a_few_dead_links_do_not_condemn_their_host(web, portal):
    origin = web.host(otherwise=lambda seen: RESET if "dead" in seen.path else static())
    portal.load([f"{origin}/{kind}{n}.zip" for kind in ("dead", "good") for n in range(4)])
    portal.crawl(0)
    assert portal.column("reason") == ["connection"] * 4 + [None] * 4


def test_a_host_that_stops_answering_may_be_blocking_us(web, portal):
    origin = web.host(otherwise=lambda _: static() if len(web.log) < 6 else RESET)
    portal.load([f"{origin}/{n}.zip" for n in range(60)])
    portal.crawl(0)
    assert portal.column("health").count("unchecked") > 45


def test_a_large_crawl_insists_on_a_contact(web, portal):
    portal.values["identity"] = {}
    origin = web.host()
    portal.load([f"{origin}/{n}.zip" for n in range(1001)])
    assert "needs a contact" in portal.crawl(0, exit_code=2).stderr
    assert not web.log


def test_the_request_log_has_every_request_and_no_secret(web, portal):
    portal.configure(crawl={"request_log": "requests.jsonl"})
    portal.load([web.url("/a.zip?token=hush", static())])
    portal.crawl(0)
    lines = [json.loads(line) for line in (portal.folder / "requests.jsonl").read_text().splitlines()]
    assert [(line["url"].rpartition("/")[2], line["status"]) for line in lines] == [
        ("robots.txt", 404),
        ("a.zip?token=***", 206),
    ]


def test_the_plan_warns_of_a_host_that_does_not_fit(portal):
    files = [f"https://busy.example/{n}.zip" for n in range(600)]
    layers = [{"url": "https://maps.example/ows", "protocol": "wms", "layer": f"l{n}"} for n in range(300)]
    portal.configure(crawl={"host_delay": 60, "window": "23:00-00:00"})
    portal.load(files + layers)
    plan = portal.run("plan").stdout
    rows = {line.split()[0]: line.split()[1:5] for line in plan.splitlines() if line}
    assert rows["busy.example"] == ["600", "601", "60", "10.02"]
    assert rows["maps.example"][:2] == ["300", "45"]  # a seventh of the layers, the capabilities and robots.txt
    assert plan.count("Warning") == 1
    assert "busy.example cannot be covered" in plan
    assert "host_delay = 4" in plan


def test_a_crawl_does_not_wait_for_a_turn_that_is_past_its_end(web, portal, monkeypatch):
    monkeypatch.setattr("linkhealth.net.rate_limiter._LONGEST_FIRST_DELAY_SECONDS", 0.1)
    origin = web.host(robots("User-agent: *\nCrawl-delay: 1e300"), static())
    portal.load([f"{origin}/{n}.zip" for n in range(3)])
    for _ in range(2):
        portal.run("crawl")
    assert portal.column("health") == ["healthy", "unchecked", "unchecked"]
    assert len(web.log) == 2
    assert "cannot be covered" in portal.run("plan").stdout


def test_a_host_that_always_asks_for_a_long_pause_is_reported_in_the_end(web, portal):
    portal.load([web.host(otherwise=Reply(status=503, headers={"Retry-After": 3600})) + "/a.zip"])
    for day in range(5):
        portal.crawl(day)
    assert portal.column("health") == ["suspect"]
    assert len(web.log) == 5


def test_a_wall_can_ask_for_a_pause_too(web, portal):
    wall = Reply(status=429, headers={"cf-mitigated": "challenge", "Retry-After": 3600})
    origin = web.host({"/robots.txt": MISSING}, wall)
    portal.configure(crawl={"host_concurrency": 1})
    portal.load([f"{origin}/{n}.zip" for n in range(5)])
    portal.crawl(0)
    assert len(web.seen_by(origin)) == 1


def test_links_that_wait_for_a_slow_host_hold_up_no_others(web, portal):
    slow = web.host(otherwise=static())
    origin = web.host(otherwise=lambda seen: redirect(slow + seen.path) if "away" in seen.path else static())
    portal.configure(hosts=[{"pattern": urlsplit(slow).hostname, "host_delay": 0.08}])
    portal.load([f"{origin}/{kind}{n}.zip" for kind in ("away", "here") for n in range(30)])
    portal.crawl(0)
    assert web.seen_by(origin)[-1].at < web.seen_by(slow)[-15].at


def test_more_redirects_than_can_wait_for_a_slow_host_go_last(web, portal):
    slow = web.host(otherwise=static())
    origin = web.host(otherwise=lambda seen: redirect(slow + seen.path) if "away" in seen.path else static())
    portal.configure(hosts=[{"pattern": urlsplit(slow).hostname, "host_delay": 0.01}])
    portal.load([f"{origin}/away{n}.zip" for n in range(400)] + [f"{origin}/here.zip"])
    portal.crawl(0)
    [here] = [seen for seen in web.seen_by(origin) if seen.path == "/here.zip"]
    assert here.at < web.seen_by(slow)[-1].at
    assert set(portal.column("health")) == {"healthy"}
    assert len(web.seen_by(slow)) == 400


def test_a_403_that_asks_for_a_pause_is_a_rate_limit(web, portal):
    origin = web.host({"/robots.txt": MISSING}, Reply(status=403, headers={"Retry-After": 300}))
    portal.configure(crawl={"host_concurrency": 1})
    portal.load([f"{origin}/{n}.zip" for n in range(3)])
    portal.crawl(0)
    assert portal.column("reason") == ["throttled", None, None]
    assert len(web.seen_by(origin)) == 1


def test_a_rate_limit_that_only_the_body_tells_of_slows_us_too(web, portal):
    origin = web.host({"/robots.txt": MISSING}, Reply('{"error": {"code": 429, "message": "Too many requests."}}'))
    portal.configure(crawl={"host_delay": 0.03})
    portal.load([f"{origin}/rest/services/Coast{n}/MapServer" for n in range(6)])
    portal.crawl(0)
    assert set(portal.column("reason")) == {"throttled"}
    assert keeps_pace(web.seen_by(origin)[1:], 0.08)


def test_files_on_the_front_of_a_hung_site_are_not_failed_unasked(web, portal):
    origin = web.host(robots(""), lambda seen: static() if "static" in seen.path else RESET)
    portal.load([f"{origin}/{kind}/{n}.zip" for kind in ("export", "static") for n in range(8)])
    portal.crawl(0)
    assert set(portal.column("reason")[8:]) == {None}


def test_a_host_that_hangs_up_on_range_is_not_taken_for_silent(web, portal):
    origin = web.host({"/robots.txt": MISSING}, lambda seen: RESET if "range" in seen.headers else static())
    portal.load([f"{origin}/{n}.zip" for n in range(6)])
    portal.crawl(0)
    assert portal.column("health") == ["healthy"] * 6

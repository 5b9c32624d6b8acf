import shutil
import subprocess

import pytest

from tests.support.agencies import OUTSIDE
from tests.support.programs import LINKHEALTH, free_port
from tests.support.web import MISSING, RESET, Reply, static


def dead(count, port=None):
    return [f"http://127.9.0.{n + 1}:{port or free_port()}/a.zip" for n in range(count)]


def test_when_hosts_that_answered_before_all_fall_silent_it_is_us(web, each_portal):
    each_portal.load([web.url("/a.zip", static()) for _ in range(4)])
    each_portal.crawl(0)
    web.unplug()
    assert "our own network" in each_portal.crawl(1, exit_code=3).stderr
    assert set(each_portal.column("health")) == {"healthy"}


def test_ten_hosts_and_never_an_answer_is_us_but_nine_are_not(portal):
    urls = dead(10)
    portal.load(urls)
    portal.crawl(0, exit_code=3)
    assert set(portal.column("health")) == {"unchecked"}
    portal.load(urls[:9])
    portal.crawl(0)
    assert set(portal.column("health")) == {"suspect"}


def test_a_witness_that_is_not_due_clears_our_network(web, portal):
    witness = web.url("/a.zip", static())
    portal.load([witness])
    portal.run("crawl")
    portal.load([witness, *dead(12)])
    web.log.clear()
    portal.run("crawl")
    assert portal.column("health") == ["healthy"] + ["suspect"] * 12
    assert len(web.log) == 1


def test_a_port_that_works_nowhere_is_blocked_on_our_side(web, portal):
    port = free_port()
    urls = [web.url("/a.zip", static()), *dead(1), *dead(5, port)]
    portal.load(urls)
    assert f"port {port}" in portal.crawl(0, exit_code=3).stderr
    assert portal.column("health") == ["healthy", "suspect"] + ["unchecked"] * 5
    portal.load([*urls, web.url("/a.zip", static(), port=port)])
    portal.crawl(0)
    assert portal.column("health").count("suspect") == 6


def test_names_that_do_not_exist_say_nothing_of_a_port(web, portal):
    portal.load([web.url("/a.zip", static()), *(f"ftp://lapsed{n}.example/a.zip" for n in range(6))])
    portal.crawl(0)
    assert portal.column("reason") == [None] + ["dns"] * 6


@pytest.mark.parametrize("scheme", ["https", "ftp"])
def test_a_machine_without_a_route_blames_no_link_of_its_only_host(portal, scheme):
    unplugged = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*unplugged, "true"], check=False).returncode:
        pytest.skip("needs a network namespace")
    portal.load([f"{scheme}://127.9.0.1/{n}.zip" for n in range(5)])
    crawl = [*LINKHEALTH, "--config", portal.config, "crawl"]
    ended = subprocess.run([*unplugged, *crawl], capture_output=True, text=True, check=False)
    assert set(portal.column("health")) == {"unchecked"}
    assert ended.returncode == 3
    assert "no route" in ended.stderr


def test_robots_txt_is_read_and_obeyed_once_our_own_network_lets_us_out(web, portal):
    sign_in = [Reply("Sign in to the network", 511)] * 3
    rules = Reply("User-agent: *\nDisallow: /", type="text/plain")
    origin = web.host(otherwise=lambda seen: sign_in.pop() if sign_in else rules)
    portal.load([f"{origin}/{n}.zip" for n in range(8)])
    portal.crawl(0, exit_code=3)
    assert set(portal.column("reason")) == {None, "robots"}
    assert not web.seen_by(origin)


def test_a_network_that_never_lets_us_out_is_not_tried_for_every_link(web, portal):
    origin = web.host(otherwise=Reply("Sign in to the network", 511))
    portal.load([f"{origin}/{n}.zip" for n in range(100)])
    portal.crawl(0, exit_code=3)
    assert set(portal.column("health")) == {"unchecked"}
    assert len(web.log) <= 20


def test_an_outage_that_has_ended_does_not_spread_to_the_links_that_are_not_due(agencies, portal):
    def outage_ends(seen):
        agencies.faults.clear()
        return MISSING

    busy = agencies.url(OUTSIDE[0])
    portal.load([f"{busy}/{n}.zip" for n in range(70)], "busy")
    portal.load([agencies.url(name) for name in OUTSIDE[1:]], "others")
    portal.crawl(0)
    agencies.faults = {OUTSIDE[0]: RESET} | dict.fromkeys(OUTSIDE[1:], outage_ends)
    portal.run("crawl", "--source", "busy", "--simulate-day", 3)
    assert portal.column("health").count("suspect") < 50

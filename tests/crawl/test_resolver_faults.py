"""Our own resolver fails, or lies."""

import socket
import time
from collections import deque

from tests.support.agencies import OUTSIDE
from tests.support.web import RESET


def test_a_temporary_dns_failure_counts_only_while_other_names_resolve(agencies, portal, servfail):
    portal.load([agencies.url(name) for name in OUTSIDE[:2]])
    portal.crawl(0)
    servfail.append(lambda name: name in OUTSIDE)
    assert "our own resolver" in portal.crawl(1, exit_code=3).stderr
    assert set(portal.column("health")) == {"healthy"}
    servfail[:] = [lambda name: name == OUTSIDE[0]]
    portal.crawl(2)
    assert portal.column("reason") == ["dns", None]


def test_a_resolver_that_limits_our_rate_fails_no_link(agencies, portal, servfail):
    answered = deque([0.0] * 10, 10)

    def is_over_quota(name):
        if time.monotonic() - answered[0] < 0.3:
            return True
        answered.append(time.monotonic())
        return False

    portal.configure(crawl={"retry_wait": 0.2})
    portal.load([agencies.url(f"agency{n}.example") for n in range(40)])
    servfail.append(is_over_quota)
    portal.crawl(0)
    assert set(portal.column("health")) == {"healthy"}


def test_a_name_is_not_dead_when_the_resolver_answers_only_the_query_for_ipv6(agencies, portal, monkeypatch):
    portal.load([agencies.url(name) for name in OUTSIDE[:3]])
    stub = socket.getaddrinfo

    def getaddrinfo(host, port, family=0, *rest, **options):
        if host == OUTSIDE[0] and family == socket.AF_UNSPEC:
            raise socket.gaierror(socket.EAI_NODATA, "No address associated with hostname")
        return stub(host, port, family, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    portal.crawl(0)
    assert set(portal.column("health")) == {"healthy"}


def test_a_resolver_that_sends_every_name_to_a_private_address_changes_no_link(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    portal.crawl(0)
    real = dict(agencies.names)
    agencies.names.update({name: ["127.200.0.1"] for name in OUTSIDE})
    assert "private addresses" in portal.crawl(1, exit_code=3).stderr
    assert set(portal.column("health")) == {"healthy"}
    agencies.names.update({name: real[name] for name in OUTSIDE[1:]})
    portal.crawl(2)
    assert portal.column("reason") == ["private_address"] + [None] * 5


def test_a_first_crawl_of_an_internal_catalogue_says_that_its_addresses_are_private(agencies, portal):
    portal.load([agencies.url(name) for name in OUTSIDE])
    agencies.names.update({name: ["127.200.0.1"] for name in OUTSIDE})
    portal.crawl(0)
    assert set(portal.column("reason")) == {"private_address"}


def test_an_outage_that_takes_the_resolver_too_blames_no_host_whose_name_is_cached(agencies, portal, servfail):
    def outage_begins(seen):
        servfail.append(lambda name: name in OUTSIDE)
        return RESET

    portal.load([agencies.url(OUTSIDE[0])], "due")
    portal.load([agencies.url(name) for name in OUTSIDE[1:]], "others")
    portal.crawl(0)
    agencies.faults = {OUTSIDE[0]: outage_begins}
    portal.crawl(1, "--source", "due", exit_code=3)
    assert set(portal.column("health")) == {"healthy"}


def test_a_sole_domain_whose_name_servers_are_gone_is_told_from_a_resolver_that_is_down(agencies, portal, servfail):
    portal.load([agencies.url(f"{name}.lapsed.example") for name in ("www", "data")])
    portal.crawl(0)
    servfail.append(lambda name: name.rstrip(".").endswith(".example"))
    assert "our own resolver" in portal.crawl(1, exit_code=3).stderr
    assert set(portal.column("health")) == {"healthy"}
    servfail[:] = [lambda name: name.endswith(".lapsed.example")]
    for day in (2, 3, 4):
        portal.crawl(day)
    assert set(portal.column("health")) == {"broken"}

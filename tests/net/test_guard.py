import asyncio
from urllib.parse import urlsplit

import pytest

from linkhealth.net.errors import CheckError
from linkhealth.net.ssrf import SsrfGuard
from linkhealth.net.url import ParsedUrl
from tests.support.checking import said, verdict_on
from tests.support.programs import free_port
from tests.support.web import redirect, static


@pytest.mark.parametrize(
    "host",
    """localhost app.localhost. 0x7f.1 2130706433 0.0.0.0 10.1.2.3 100.64.0.1 169.254.7.7 224.0.0.9 [::1] [fd00::1]
    [fec0::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] [2002:a00:1::] 168.63.129.16 [::ffff:168.63.129.16]
    192.0.0.192 192.0.0.9 192.88.99.1 100.100.100.200 [2001::a00:1] [2001:1::1] [64:ff9b:1::a00:1]""".split(),
)
def test_private_addresses_are_known_in_any_spelling(host):
    """This asks the guard alone, which opens no socket."""
    with pytest.raises(CheckError) as refusal:
        asyncio.run(SsrfGuard([]).resolve(ParsedUrl.parse(f"http://{host}/").hostname, 80))
    assert (refusal.value.outcome, refusal.value.reason) == ("failed", "private_address")


def test_no_hop_reaches_a_private_address(web):
    inside = web.url("/a.zip", static(), private=True)
    assert said(inside) == said(web.url("/a.zip", redirect(inside))) == "private_address"
    assert said(inside.replace("http:", "ftp:"), protocol="ftp") == "private_address"
    assert not web.seen_by(inside, robots=True)


def test_a_name_that_resolves_to_a_private_address_is_unverifiable(web, names):
    inside = urlsplit(web.host(otherwise=static(), private=True))
    names["intranet.example"] = [inside.hostname]
    verdict = verdict_on(f"http://intranet.example:{inside.port}/a.zip")
    assert (verdict.outcome, verdict.reason) == ("unverifiable", "private_address")
    assert not web.log


def test_each_permitted_address_of_a_name_is_tried(web, names):
    outside = urlsplit(web.host(otherwise=static()))
    inside = web.host(otherwise=static(), private=True, port=outside.port)
    names["files.example"] = [urlsplit(inside).hostname, "127.9.9.9", outside.hostname]
    assert said(f"http://files.example:{outside.port}/a.zip") == "ok"
    assert {seen.address for seen in web.log} == {outside.hostname}


def test_a_private_source_opens_its_own_port_and_no_other(web, portal):
    catalogue = web.host({"/a.csv": static(b"url\nhttps://files.example/a.zip\n")}, private=True)
    other_port = catalogue.rpartition(":")[0] + f":{free_port()}"
    portal.run("ingest", f"{catalogue}/a.csv")
    guard = SsrfGuard([], ParsedUrl.parse(catalogue))
    with pytest.raises(CheckError, match="not a public address"):
        guard.check_literal("127.200.0.1", ParsedUrl.parse(other_port).port)

import gzip
import itertools
import shlex
import subprocess
import time
import tracemalloc
from email.utils import formatdate

import pytest

from tests.support.checking import page, said, verdict_on
from tests.support.programs import free_port, need
from tests.support.web import ARCHIVE, RESET, SILENCE, Reply, redirect, static


def first(*troubles):
    left = list(troubles)
    return lambda seen: left.pop(0) if left else static()


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/a b/ø.zip", "/a%20b/%C3%B8.zip"),
        ("/a%2fb%7E.zip?s=a%2Bb%3d&t=[1]|2", "/a%2fb%7E.zip?s=a%2Bb%3d&t=[1]|2"),
        ("/100%.zip", "/100%.zip"),
    ],
)
def test_urls_go_out_as_a_browser_sends_them(web, written, sent):
    origin = web.host(otherwise=static())
    assert said(origin + written) == said(web.url("/moved", redirect(origin + written))) == "ok"
    assert [seen.target for seen in web.seen_by(origin)] == [sent, sent]


def test_a_location_in_another_encoding_keeps_its_bytes(web):
    origin = web.host({"/a": Reply(b"HTTP/1.1 302 Found\r\nLocation: /\xf8.zip\r\n\r\n", raw=True)}, static())
    assert said(f"{origin}/a") == "ok"
    assert web.log[-1].target == "/%F8.zip"


@pytest.mark.parametrize(("hops", "expected"), [(10, "ok"), (11, "redirect_loop")])
def test_ten_redirects_are_followed(web, hops, expected):
    routes = {f"/{n}": redirect(f"/{n + 1}") for n in range(hops)}
    assert said(web.host(routes, static()) + "/0") == expected


def test_cookies_last_for_one_probe(web):
    url = web.url(
        "/a.zip", lambda seen: static() if "cookie" in seen.headers else redirect("", **{"Set-Cookie": "a=1"})
    )
    assert said(url) == said(url) == "ok"
    assert [seen.headers.get("cookie") for seen in web.seen_by(url)] == [None, "a=1", None, "a=1"]


def test_credentials_in_a_url_go_to_no_other_host(web):
    other = web.url("/b.zip", static())
    url = web.url("/a.zip", redirect(other))
    assert said(url.replace("//", "//reader:word@")) == "ok"
    assert "authorization" in web.seen_by(url)[0].headers
    assert "authorization" not in web.seen_by(other)[0].headers


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (SILENCE, "timeout"),
        (Reply(itertools.chain([b"HTTP/1.1 200 OK\r\nA: "], itertools.repeat(b"a")), raw=True, pause=0.05), "timeout"),
        (RESET, "connection"),
        (Reply(b"SSH-2.0-Server\r\n\r\n", raw=True), "bad_response"),
        (Reply(ARCHIVE, headers={"Content-Encoding": "gzip"}), "bad_response"),
        (Reply(ARCHIVE, headers={"X-Long": "a" * 300_000}), "too_large"),
        (Reply(ARCHIVE, headers={"Content-Encoding": "gzip, gzip, gzip"}), "too_large"),
        (redirect("mailto:a@b.example"), "unsupported_scheme"),
        (redirect("http://[bad"), "malformed_url"),
    ],
)
def test_answers_that_are_none(web, answer, expected):
    assert said(web.url("/a.zip", answer), timeout=0.5 if expected == "timeout" else 5) == expected


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 8\r\n\r\na,b\n1,2\nand more than was announced",
        b"Content-Length: 8\r\nContent-Length: 8\r\n\r\na,b\n1,2\n",
        b"Content-Length: 8\r\nTransfer-Encoding: chunked\r\n\r\n8\r\na,b\n1,2\n\r\n0\r\n\r\n",
    ],
)
def test_a_sloppy_response_that_browsers_accept_works(web, rest):
    assert said(web.url("/a.csv", Reply(b"HTTP/1.1 200 OK\r\n" + rest, raw=True))) == "ok"


def test_an_idle_connection_that_the_server_has_closed_costs_no_retry(web):
    then_closes = Reply(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", raw=True)
    verdict = verdict_on(web.host({"/robots.txt": then_closes}, static()) + "/a.zip", host_delay=0.3)
    assert [exchange.status for exchange in verdict.evidence.exchanges] == [206]


def test_a_closed_port_and_an_unknown_name():
    assert said(f"http://127.0.0.1:{free_port()}/a.zip") == "refused"
    assert said("https://nowhere.example/a.zip") == "dns"
    assert said("https://bad host.example/a.zip") == "malformed_url"


def test_a_compression_bomb_costs_no_memory(web):
    bomb = gzip.compress(gzip.compress(b"<html><p>" + b"wave " * 20_000_000, 1))
    url = web.url("/", Reply(bomb, headers={"Content-Encoding": "gzip, gzip"}))
    tracemalloc.start()
    assert said(url, "documentation") == "ok"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


@pytest.mark.parametrize("trouble", [RESET, Reply(status=502), Reply(status=429)])
def test_a_bad_moment_is_retried_twice_with_a_doubling_wait(web, trouble):
    url = web.url("/a.zip", first(trouble, trouble))
    assert said(url, retry_wait=0.1) == "ok"
    a, b, c = (seen.at for seen in web.seen_by(url))
    assert b - a >= 0.09 and c - b >= 0.19


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(web, as_date):
    then = time.time() - 5000  # the server's clock is wrong
    headers = {"Retry-After": formatdate(then + 1), "Date": formatdate(then)} if as_date else {"Retry-After": 1}
    url = web.url("/a.zip", first(Reply(status=503, headers=headers)))
    assert said(url) == "ok"
    a, b = (seen.at for seen in web.seen_by(url))
    assert b - a >= 0.99


def test_a_timeout_is_tried_again_with_nothing_else_in_flight(web, portal):
    origin = web.host({"/0.zip": first(SILENCE)}, static(wait=0.05))
    portal.configure(crawl={"timeout": 0.6})
    portal.load([f"{origin}/{n}.zip" for n in range(30)])
    portal.crawl(0)
    assert set(portal.column("health")) == {"healthy"}
    assert [seen.in_flight for seen in web.log if seen.path == "/0.zip"][1] == 1


@pytest.mark.parametrize("role", ["download", "documentation"])
def test_the_curl_line_repeats_the_request(web, role):
    origin = web.host({"/it's $(x)": redirect("/b"), "/b": page("Hakuna", status=404)})
    words = shlex.split(verdict_on(f"{origin}/it's $(x)?a=[1]", role).evidence.curl)
    ours = web.seen_by(origin)[-2]
    output = subprocess.run([need("curl", "install curl"), *words[1:]], capture_output=True, text=True, check=True)
    theirs = web.seen_by(origin)[-2]
    assert "404 Not Found" in output.stdout
    assert (theirs.target, theirs.headers["user-agent"]) == (ours.target, ours.headers["user-agent"])
    assert theirs is not ours


def test_a_compressed_dump_is_read_whole_or_not_at_all(web, portal):
    rows = [b"url\n", *(b"https://files.example/%d.zip\n" % n for n in range(40))]
    body = [gzip.compress(b"".join(rows[:21]), 0) + gzip.compress(b"".join(rows[21:]), 0)]
    url = web.url("/dump.csv", lambda _: Reply(body[0], type="text/csv", headers={"Content-Encoding": "gzip"}))
    portal.run("ingest", url)
    body[0] = body[0][: body[0].rindex(rows[-1])]
    portal.run("ingest", url, exit_code=3)
    assert len(portal.export()) == 40


def test_a_cookie_goes_back_as_it_came_and_a_refresh_header_is_followed(web):
    onward = Reply("<html>Wait", headers={"Refresh": "0; url=/b.zip", "Set-Cookie": "port=Tromsø"})
    origin = web.host({"/a.zip": onward}, static())
    assert said(f"{origin}/a.zip") == "ok"
    assert web.log[-1].headers["cookie"].encode("latin-1").decode() == "port=Tromsø"

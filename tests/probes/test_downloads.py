import gzip
import itertools
import json

import pytest

from tests.support.checking import PICTURE, page, said, verdict_on, xml
from tests.support.web import ARCHIVE, MISSING, RESET, Reply, redirect, static

TABLE = b"station,level\n" + b"north pier,404\n" * 900


def as_json(value, status=200):
    return Reply(json.dumps(value), status, "application/json")


@pytest.mark.parametrize(
    ("path", "answer", "expected"),
    [
        ("/a.zip", static(), "ok"),
        ("/a.csv", static(TABLE, "text/html"), "ok"),
        ("/a.csv", static(TABLE.decode().encode("utf-16")), "ok"),
        ("/a.pdf", static(b"\n\n%PDF-1.4\nplain so far"), "ok"),
        ("/a.xml", xml("<!-- a note --><table><a>1</a></table>"), "ok"),
        ("/a.json", as_json({"error": 0.25, "station": "north pier"}), "ok"),
        ("/a.json", as_json({"code": 404, "name": "Highway"}), "ok"),
        ("/a.txt", Reply("Seven buoys.", type="text/plain"), "ok"),
        ("/a.xls", Reply("<html><table><tr><td>1</table>", type="application/vnd.ms-excel"), "ok"),
        ("/a.csv.gz", Reply(gzip.compress(TABLE), headers={"Content-Encoding": "gzip"}), "ok"),
        ("/a.csv", Reply(gzip.compress(TABLE)[:70], 206, "text/csv", {"Content-Encoding": "gzip"}), "ok"),
        ("/a.zip", Reply(ARCHIVE, headers={"Content-Encoding": "UTF-8"}), "ok"),
        ("/export.zip", as_json({"status": "queued"}, 202), "ok"),
        ("/a.fits", static(b"SIMPLE  = T".ljust(5760)), "ok"),
        ("/a.xml", static(b"<table><row>1</row></table>"), "ok"),
        ("/a.txt", static(b"Error bars are one sigma."), "ok"),
        ("/a.csv", static(TABLE, "text/csv; charset=utf-16"), "ok"),
        ("/a.csv", static(b"\xef\xbb\xbf"), "empty"),
        ("/a.csv", static(b"404 Not Found\n\nNothing is here.\n"), "wrong_content"),
        ("/a.json", as_json({"code": "410", "title": "Wetland"}), "ok"),
        ("/d/a.zip", page("Error - /d/a.zip"), "wrong_content"),
        ("/d/a.zip", page("a.zip not found"), "wrong_content"),
        ("/order.php", page("Order the chart"), "ok"),
        ("/blob/tide_table.csv", page("coast/tide_table.csv at trunk"), "ok"),
        ("/a.zip", MISSING, "not_found"),
        ("/a.zip", Reply(status=410), "not_found"),
        ("/a.zip", Reply(status=422), "client_error"),
        ("/a.zip", Reply(status=500), "server_error"),
        ("/a.zip", Reply(status=302), "server_error"),
        ("/a.zip", static(b""), "empty"),
        ("/a.csv", static(b"\r\n"), "empty"),
        ("/a.zip", Reply(status=204), "empty"),
        ("/a.zip", page("Welcome"), "wrong_content"),
        ("/a.csv", static(page("Welcome", "wave " * 3000).body.encode(), "text/csv"), "wrong_content"),
        ("/a.csv", Reply("<br /><b>Warning</b>: fopen failed", type="text/csv"), "wrong_content"),
        ("/a.csv", Reply("File not found.", type="text/plain"), "wrong_content"),
        ("/a.tif", static(b"version https://lfs.example/spec/v1\noid sha256:00\n"), "wrong_content"),
        ("/a.geojson", as_json({"error": {"code": 400, "message": "Invalid URL"}}), "wrong_content"),
        ("/a.gml", xml("<Error><Code>NoSuchKey</Code></Error>"), "wrong_content"),
        ("/get?id=3", as_json({"success": False}), "wrong_content"),
        ("/files/a.zip", page("a.zip: file not found", ""), "soft_404"),
        ("/a.json", as_json({"error": "API key is required"}), "needs_login"),
        ("/a.zip", Reply(status=401), "needs_login"),
        ("/a.zip", Reply(status=451), "blocked"),
        ("/a.zip", Reply(status=429), "throttled"),
        ("/a.zip", Reply(status=504), "unavailable"),
        ("/a.zip", Reply(ARCHIVE[:900], headers={"Content-Length": 90000, "Connection": "close"}), "timeout ok"),
        ("/a.zip", Reply(b"HTTP/1.1 200 OK\r\nContent-Length: 90000\r\n\r\n" + ARCHIVE[:900], raw=True), "connection"),
    ],
)
def test_a_download_is_judged_by_its_first_bytes(web, path, answer, expected):
    # "timeout ok": the rest never comes, but enough has.
    assert said(web.url(path, answer), timeout=1 if " " in expected else 5) == expected.split()[-1]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (static(PICTURE), "ok"),
        (xml("<svg/>"), "ok"),
        (page("Gallery"), "wrong_content"),
        (Reply("no preview"), "wrong_content"),
    ],
)
def test_a_thumbnail_promises_a_picture(web, answer, expected):
    assert said(web.url("/preview?id=1", answer), "thumbnail") == expected


def test_another_format_is_ok_with_a_note(web):
    verdict = verdict_on(web.url("/a.csv", static(ARCHIVE)))
    assert verdict.outcome == "ok"
    assert "ends in .csv" in str(verdict.notes[0])


def test_a_working_download_costs_one_ranged_request(web):
    url = web.url("/a.zip", static())
    assert verdict_on(url).notes == ()
    assert [seen.headers["range"] for seen in web.seen_by(url)] == ["bytes=-4096"]


@pytest.mark.parametrize("refusal", [Reply(status=400), Reply(status=403), MISSING, Reply(status=503), RESET])
def test_a_server_that_refuses_range_is_asked_plainly(web, refusal):
    assert said(web.url("/a.zip", lambda seen: refusal if "range" in seen.headers else static())) == "ok"


def test_an_endless_file_is_hung_up_on(web):
    sent = itertools.count()
    url = web.url("/a.zip", Reply(ARCHIVE for _ in sent))
    assert said(url) == "ok"
    assert next(sent) * len(ARCHIVE) < 20_000_000  # what the sockets' buffers hold


def test_a_host_can_be_asked_by_head_but_only_get_condemns(web):
    origin = web.host({"/a.zip": static(), "/b.zip": lambda seen: MISSING if seen.method == "HEAD" else static()})
    for name in "ab":
        assert said(f"{origin}/{name}.zip", hosts=[{"pattern": "127.*", "method": "head"}]) == "ok"
    assert [seen.method for seen in web.seen_by(origin)] == ["HEAD", "HEAD", "GET"]


@pytest.mark.parametrize(
    ("status", "place", "offered"), [(301, "/b.zip", True), (302, "/b.zip", False), (308, "/b.zip?Expires=9", False)]
)
def test_only_a_permanent_redirect_to_a_lasting_address_is_a_repair(web, status, place, offered):
    origin = web.host({"/a.zip": redirect(place, status), "/b.zip": static()})
    repair = verdict_on(f"{origin}/a.zip").repair
    assert (repair and repair.url(f"{origin}/a.zip#sheet")) == (f"{origin}/b.zip#sheet" if offered else None)


@pytest.mark.parametrize(("answer", "expected"), [(page("Home"), "wrong_content"), (Reply("", type="x/zip"), "empty")])
def test_a_head_that_looks_wrong_is_confirmed(web, answer, expected):
    assert said(web.url("/a.zip", answer), hosts=[{"pattern": "127.*", "method": "head"}]) == expected


@pytest.mark.parametrize("text", ["<ServiceExceptionReport></ServiceExceptionReport>", '{"error": "not found"}'])
def test_a_byte_order_mark_hides_no_error_document(web, text):
    assert said(web.url("/a.json", Reply("\ufeff" + text, type="text/plain"))) == "wrong_content"


def test_a_store_may_unpack_a_gz_file_for_us(web):
    unpacked = Reply("a,b\n1,2\n", type="text/csv", headers={"x-goog-stored-content-encoding": "gzip"})
    assert said(web.url("/a.csv.gz", unpacked)) == "ok"

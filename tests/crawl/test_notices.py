import json
import ssl

import pytest
import trustme

from tests.support.desk import BEARER, visiting
from tests.support.web import ARCHIVE, Reply, redirect, static

OLD = {"Last-Modified": "Tue, 03 Mar 2020 10:00:00 GMT"}


def test_a_file_that_has_shrunk_is_listed_and_its_page_shows_its_sizes(web, each_portal):
    portal, routes = each_portal, {"/a.csv": static()}
    portal.load([web.host(routes) + "/a.csv"])
    for day, (rows, notices) in enumerate([(5000, None), (10, "shrunk"), (11, "shrunk")]):
        routes["/a.csv"] = static(b"1,2\n" * rows)
        portal.crawl(day)
        [row] = portal.export()
        assert (row["health"], row["notices"], row["size"]) == ("healthy", notices, 4 * rows)
    with visiting(portal, day=2, headers=BEARER) as site:
        assert site.get("/api/notices").json()["shrunk"] == 1
        assert "from 20,000 to 40 bytes" in site.get("/repairs/notices").text
        assert "20,000 bytes" in site.get("/links/1").text
    routes["/a.csv"] = static(b"1,2\n" * 4000)
    portal.crawl(3)
    assert portal.column("notices") == [None]


def test_a_file_is_stale_only_beside_what_its_record_promises(web, each_portal):
    portal, url = each_portal, web.url("/a.csv", Reply(b"1,2\n", type="text/csv", headers=OLD))
    datasets = [
        {"identifier": name, "title": name, "accrualPeriodicity": period, "distribution": [{"downloadURL": url}]}
        for name, period in [("monthly", "R/P1M"), ("now and then", "irregular")]
    ]
    (portal.folder / "data.json").write_text(json.dumps({"dataset": datasets}))
    portal.configure(sources=[{"name": "open", "location": "data.json"}])
    portal.run("ingest")
    portal.crawl(0)
    assert portal.column("notices") == ["stale", None]
    assert portal.column("modified_at")[0] == "2020-03-03T10:00:00+00:00"


def test_downloads_that_browsers_block_or_cannot_read_in_parts(web, portal):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.7.0.2").configure_cert(context)
    authority.cert_pem.write_to_path(portal.folder / "ca.pem")
    portal.configure(crawl={"ca_bundle": "ca.pem"})
    origin = web.host({"/a.zip": static(), "/a.pmtiles": Reply(ARCHIVE), "/b.pmtiles": static()})
    secure = web.url("/a.zip", redirect(f"{origin}/a.zip"), tls=context)
    portal.load([secure, f"{origin}/a.pmtiles", f"{origin}/b.pmtiles"])
    portal.crawl(0)
    assert portal.column("notices") == ["mixed_content", "no_range", None]


@pytest.mark.parametrize(("habit", "notices"), [("echoes", None), ("ignores", "no_cors"), ("refuses", "no_cors")])
def test_a_feature_service_that_other_sites_cannot_read(web, portal, habit, notices):
    def answer(seen):
        origin = seen.headers.get("origin")
        headers = {"Access-Control-Allow-Origin": origin} if origin and habit == "echoes" else {}
        return Reply("<WFS_Capabilities/>", 403 if origin and habit == "refuses" else 200, "text/xml", headers)

    portal.load([{"url": web.url("/wfs", answer), "role": "service", "protocol": "wfs"}])
    portal.crawl(0)
    assert (portal.column("health"), portal.column("notices")) == (["healthy"], [notices])


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.zip", ARCHIVE[:-500], "damaged"),
        ("a.zip", ARCHIVE[:500], "damaged"),
        ("a.zip", ARCHIVE[:-2] + (9000).to_bytes(2, "little") + b"c" * 9000, None),
        ("a.zip", b"PK\x05\x06" + bytes(18), "empty"),
        ("a.zip", b"Some words. " * 900, "wrong_content"),
        ("a.geojson", b'{"type": "FeatureCollection", "features": []}', "empty"),
        ("a.geojson?day=today", b'{"type": "FeatureCollection", "features": []}', None),
    ],
    ids=range(7),
)
def test_files_that_are_cut_short_or_hold_nothing(web, portal, name, content, reason):
    portal.load([web.url(f"/{name}", static(content))])
    portal.crawl(0)
    assert portal.column("reason") == [reason]

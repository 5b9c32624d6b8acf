import gzip
import json
from itertools import repeat

import pytest

from tests.support.web import ARCHIVE, Reply, redirect


def page(title, *hrefs, more=""):
    links = "".join(f'<a href="{href}">To {href}</a>' for href in hrefs)
    return Reply(f"<html><title>{title}</title><body><h1>{title}</h1>{links}{more}</body></html>")


def sitemap(*urls, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def paths(crop_keys, host):
    return [key.removeprefix(host) for key in crop_keys]


def test_pages_come_from_robots_sitemaps_and_links(run_harvest, web):
    routes = {"/": page("Home", "/a", "/a#top", "/private/x"), "/a": page("A", "b/"), "/b/": page("B", "/")}
    host = web.host(routes)
    routes |= {
        "/robots.txt": Reply(f"User-agent: *\nDisallow: /private\nSitemap: {host}/index.xml", type="text/plain"),
        "/index.xml": Reply(sitemap(f"{host}/one.xml.gz", "/two.txt", "/index.xml", kind="sitemap"), type="text/xml"),
        "/one.xml.gz": Reply(gzip.compress(sitemap(f"{host}/lone", f"{host}/private/y").encode()), type="x/gzip"),
        "/two.txt": Reply(f"\ufeff{host}/other\r\n", type="text/plain"),
        "/lone": page("Lone"),
        "/other": page("Other"),
    }
    assert paths(run_harvest(host).whole, host) == ["/", "/a", "/b/", "/lone", "/other"]
    asked = [seen.target for seen in web.seen_by(host, robots=True)]
    assert asked.count("/a") == asked.count("/robots.txt") == 1
    assert not any("private" in target for target in asked)


def test_a_sitemap_can_be_the_address(run_harvest, web):
    routes = {"/a": page("A", "/b"), "/b": page("B")}
    host = web.host(routes)
    routes["/map.xml"] = Reply(sitemap(f"{host}/a"), type="text/xml")
    assert paths(run_harvest(f"{host}/map.xml").whole, host) == ["/a", "/b"]


def test_outside_links_are_kept_but_not_followed(run_harvest, web):
    outside, inside = web.host(otherwise=page("Outside", "/more")), web.host(private=True)
    routes = {"/": page("Home", f"{outside}/x", "/a", "/out", "/in"), "/a": page("A"), "/in": redirect(inside)}
    host = web.host(routes | {"/out": redirect(f"{outside}/y"), "/sitemap.xml": Reply(sitemap(f"{outside}/z"))})
    harvested = run_harvest(host)
    assert paths(harvested.whole, host) == ["/", "/a"]
    assert f"{outside}/x" in [link.url for link in harvested.records[0].links]
    assert [seen.path for seen in web.seen_by(outside)] == ["/y"]
    assert web.seen_by(inside, robots=True) == []


def test_files_are_not_downloaded_and_long_pages_are_read_whole(run_harvest, web):
    long = page("Long", more="<p>Words</p>" * 20_000 + '<a href="/end">End</a>')
    routes = {"/": page("Home", "/a.zip", "/get?id=1", "/long"), "/long": long, "/end": page("End")}
    host = web.host(routes | {"/get": Reply(repeat(ARCHIVE), type="application/zip")})
    assert paths(run_harvest(host).whole, host) == ["/", "/end", "/long"]
    assert "/a.zip" not in [seen.path for seen in web.seen_by(host)]


@pytest.mark.parametrize("answer", [Reply(status=404), Reply(status=401), Reply(status=403), redirect("/b")])
def test_a_dead_or_private_page_is_no_gap(run_harvest, web, answer):
    host = web.host({"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": answer})
    assert paths(run_harvest(host).whole, host) == ["/", "/a"]


@pytest.mark.parametrize(
    "routes",
    [
        {"/b": Reply(status=503)},
        {"/b": Reply("<h1>Temporarily unavailable</h1>")},
        {"/robots.txt": Reply(status=503)},
        {"/sitemap.xml": Reply(status=500)},
        {"/sitemap.xml": Reply(sitemap("/a")[:-5], type="text/xml")},
        {"/sitemap.xml": Reply(gzip.compress(sitemap("/a").encode())[:-12], type="x/gzip")},
        {"/b": page("B", *"cdefgh")} | {f"/{name}": page("Hetkinen") for name in "cdefgh"},
    ],
)
def test_whatever_may_hide_pages_is_a_gap(run_harvest, web, routes):
    host = web.host({"/": page("Home", "/a", "/b"), "/a": page("A"), **routes})
    harvested = run_harvest(host)
    assert (f"{host}/a" in harvested.keys, bool(harvested.problem)) == (True, True)


def test_a_site_that_begins_to_block_us_is_a_gap(run_harvest, web):
    def last_straw(seen):
        routes.update(dict.fromkeys(["/", "/b"], Reply(status=403)))
        return page("A")

    routes = {"/": page("Home", "/a", "/b"), "/a": last_straw}
    assert "403" in run_harvest(web.host(routes)).problem


def test_it_stops_at_max_pages_and_exclude_keeps_it_out_of_a_calendar(run_harvest, web):
    def day(seen):
        return page(f"Day {seen.query['n']}", f"/day?n={int(seen.query['n']) + 1}")

    host = web.host({"/": page("Home", "/a", "/day?n=1"), "/a": page("A"), "/day": day})
    harvested = run_harvest(host, max_pages=5)
    assert (len(harvested.keys), "more than 5 pages" in harvested.problem) == (5, True)
    assert paths(run_harvest(host, max_pages=2, exclude=["/day?"]).whole, host) == ["/", "/a"]


def test_a_site_that_robots_txt_closes_is_not_read(run_harvest, web):
    robots = Reply("User-agent: *\nDisallow: /", type="text/plain")
    host = web.host({"/robots.txt": robots, "/": page("Home", "/a"), "/a": page("A")})
    assert "disallows" in run_harvest(host, web_site=True).problem
    assert web.seen_by(host) == []


def test_one_page_of_files_is_a_site(run_harvest, web):
    host = web.host({"/": page("Downloads", "/a.zip")})
    assert run_harvest(host).whole == [f"{host}/"]


JSON_LD = {
    "@context": "https://schema.org",
    "@graph": [
        {"@type": "Dataset", "name": "Flows", "publisher": {"name": "Agency"}, "distribution": {"@id": "#csv"}},
        {"@id": "#csv", "@type": "DataDownload", "contentUrl": "get/flows", "encodingFormat": "text/csv"},
    ],
}
MARKUP = {
    "json-ld": "".join(f'<script type="application/ld+json">{text}</script>' for text in ("{", json.dumps(JSON_LD))),
    "microdata": """<div itemscope itemtype="https://schema.org/Dataset"><b itemprop="name">Flows</b>
        <p itemprop="publisher" itemscope><i itemprop="name">Agency</i></p>
        <p itemprop="distribution" itemscope><meta itemprop="encodingFormat" content="text/csv">
        <link itemprop="contentUrl" href="get/flows"></p></div>""",
    "rdfa": """<div vocab="https://schema.org/" typeof="Dataset"><b property="name">Flows</b>
        <p property="publisher" typeof="Organization"><i property="name">Agency</i></p>
        <p property="distribution" typeof="DataDownload"><meta property="encodingFormat" content="text/csv">
        <link property="contentUrl" href="get/flows"></p></div>""",
}


@pytest.mark.parametrize("markup", MARKUP)
def test_markup_gives_distributions_and_the_rest_are_documentation_and_thumbnails(portal, run_harvest, web, markup):
    body = f"""<html><head><meta charset="windows-1252"><title>Page</title><base href="/data/"></head>
        <body>{MARKUP[markup]}
        <a href="get/flows">Download</a> <a href=" https://files.example/guide.pdf "> The <b>café</b> guide </a>
        <a href="https://files.example/"><img src="map.png" alt="Map"></a> <img src="data:image/gif;base64,AA">
        <a href="mailto:a@portal.example">Mail</a> <a href="javascript:go()">Go</a> <a href="#top">Top</a>
        <a href>?</a>"""
    host = web.host({"/": Reply(body.encode("cp1252"))})
    [record] = run_harvest(host).records
    assert (record.title, record.publisher, record.landing_page) == ("Flows", "Agency", f"{host}/")
    assert [link.name for link in record.links] == ["Download", "The café guide", "Map", "Map"]
    portal.run("ingest")
    assert {row["url"].removeprefix(host): (row["role"], row["format"]) for row in portal.export()} == {
        "/data/get/flows": ("download", "text/csv"),
        "https://files.example/guide.pdf": ("documentation", None),
        "https://files.example/": ("documentation", None),
        "/data/map.png": ("thumbnail", None),
    }
    assert "/data/get/flows" not in [seen.path for seen in web.seen_by(host)]


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        *(("/map.xml", answer) for answer in (Reply(status=403), Reply(status=404), Reply(""), page("Back at six"))),
        *(("/list", Reply(text)) for text in ("<html></html>", "<br><b>Fatal error</b>: no database")),
    ],
)
def test_pages_behind_a_sitemap_or_page_that_has_gone_wrong_are_not_withdrawn(portal, web, path, answer):
    routes = {"/": page("Home", "/list", "/c"), "/list": page("List", "/a")}
    host = web.host(routes)
    routes |= {f"/{name}": page(name, f"/{name}.zip") for name in "abc"}
    routes["/robots.txt"] = Reply(f"Sitemap: {host}/map.xml", type="text/plain")
    routes["/map.xml"] = Reply(sitemap(f"{host}/b"), type="text/xml")
    portal.run("ingest", host)
    before = portal.export()
    routes[path] = answer
    assert path in portal.run("ingest", host, exit_code=3).stderr
    assert portal.export() == before


def test_a_filter_on_a_sitemap_is_refused(run_harvest, web):
    sitemap = web.url("/sitemap.xml", Reply("<urlset/>", type="application/xml"))
    assert "cannot be filtered" in run_harvest(sitemap, filter={"q": "flood"}).problem

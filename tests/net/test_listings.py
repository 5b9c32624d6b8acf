"""Listings, as real servers and the specifications give them."""

import hashlib
import itertools
from datetime import UTC, datetime
from functools import partial

import pytest

from linkhealth.detect.listings import Entry, parse_index, parse_store_listing
from linkhealth.net import event_loop
from linkhealth.net.listings import Failure, NoListing, read_listing
from linkhealth.net.network import Network
from linkhealth.settings import Settings
from tests.support import file_servers
from tests.support.checking import page, xml
from tests.support.portal import QUICK_CRAWL
from tests.support.web import Reply

NAMES = ["a.csv", "tide & time 100%.csv", "størm+surge.csv", "a name so long that an index shortens it, 2020 4K.csv"]
CONTENT = b"depth\n" * 1000
S3 = {"x-amz-request-id": "1"}


def listing_of(folder, hosts=(), **options):
    async def read():
        async with Network(Settings(crawl=QUICK_CRAWL | {"timeout": 30}, hosts=hosts)) as network:
            try:
                return await read_listing(network, folder, **options)
            except NoListing as error:
                return error.failure

    return event_loop.run(read())


@pytest.mark.parametrize(
    ("server", "size", "is_exact"),
    [
        (file_servers.nginx, 6000, True),
        (file_servers.apache, 6042, False),
        (partial(file_servers.apache, options="FancyIndexing"), 6042, False),
        (partial(file_servers.apache, options="None"), None, False),
        (file_servers.ftp, 6000, True),
        (file_servers.s3, 6000, True),
    ],
)
def test_a_real_server(tmp_path, server, size, is_exact):
    (tmp_path / "root/open data/old").mkdir(parents=True)
    for name in [*NAMES, "old/b.csv"]:
        (tmp_path / "root/open data" / name).write_bytes(CONTENT)
    with server(tmp_path / "root") as root:
        listing = listing_of(root + "open%20data/")
        files = [entry for entry in listing.entries.values() if not entry.is_folder]
        assert sorted(entry.name for entry in files) == sorted(NAMES)
        assert {(entry.size, entry.size_is_exact, bool(entry.modified_at)) for entry in files} == {
            (size, is_exact, bool(size))
        }
        assert list(listing_of(listing.url_of(listing.entries["old"]), lister=listing.lister).entries) == ["b.csv"]
        if server is file_servers.s3:
            assert files[0].checksum == hashlib.md5(CONTENT).hexdigest()
            assert "old/b.csv" in listing_of(root + "open%20data/", deep=True).entries
        else:
            assert listing_of(root + "gone/") is Failure.MISSING


def test_iis_puts_the_facts_before_the_name():
    html = """<html><head><title>files.example - /pub/</title></head><body><H1>files.example - /pub/</H1><hr>
<pre><A HREF="/">[To Parent Directory]</A><br><br> 3/4/2021  1:05 PM        &lt;dir&gt; <A HREF="/pub/old/">old</A><br>\
12/24/2020 11:30 AM         1234 <A HREF="/pub/a%20b.zip">a b.zip</A><br></pre><hr></body></html>"""
    assert parse_index(html, "/pub/").entries == [
        Entry("old", True, modified_at=datetime(2021, 3, 4, 13, 5, tzinfo=UTC)),
        Entry("a b.zip", False, 1234, True, datetime(2020, 12, 24, 11, 30, tzinfo=UTC)),
    ]
    assert parse_index(html.partition("</pre>")[0], "/pub/") is None


def test_azure_is_found_by_its_header_and_read_page_by_page(web):
    def container(seen):
        name, marker = ("b", "") if seen.query.get("marker") == "next" else ("a", "next")
        facts = "<Content-Length>5</Content-Length><Content-MD5>AAAAAAAAAAAAAAAAAAAAAQ==</Content-MD5>"
        facts += "<Last-Modified>Thu, 04 Mar 2021 13:05:00 GMT</Last-Modified><AccessTier>Archive</AccessTier>"
        blob = f"<Blob><Name>{seen.query['prefix']}{name}</Name><Properties>{facts}</Properties></Blob>"
        return xml(f"<EnumerationResults><Blobs>{blob}</Blobs><NextMarker>{marker}</NextMarker></EnumerationResults>")

    origin = web.host({"/maps": container}, Reply(status=404, headers={"x-ms-request-id": "1"}))
    modified_at = datetime(2021, 3, 4, 13, 5, tzinfo=UTC)
    assert listing_of(f"{origin}/maps/2020/").entries == {
        name: Entry(name, False, 5, True, modified_at, "0" * 31 + "1", True) for name in "ab"
    }


def truncated(key):
    return xml(
        f"<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>{key}</Key></Contents></ListBucketResult>"
    )


def test_a_store_without_tokens_is_paged_by_its_last_key():
    assert parse_store_listing(truncated("d/k").body.encode()).next_query == {"marker": "d/k"}


def test_an_endless_listing_ends_at_the_limit(web):
    keys = itertools.count()
    origin = web.host({"/": lambda seen: truncated(f"d/{next(keys)}")}, Reply(status=404, headers=S3))
    assert listing_of(f"{origin}/d/", most_pages=4) is Failure.TOO_LARGE
    assert len(web.seen_by(origin)) == 5
    rows = itertools.chain([b"<html><title>Index of /d</title><pre>"], itertools.repeat(b'<a href="a">a</a>\n' * 9000))
    assert listing_of(web.url("/d/", Reply(rows))) is Failure.TOO_LARGE


def test_what_is_no_listing(web):
    assert listing_of(web.url("/d/", page("Our data", '<a href="a.zip">a</a>'))) is Failure.REFUSED
    assert listing_of(web.url("/d/", Reply(status=503))) is Failure.UNAVAILABLE
    cut = web.host({"/": xml("<ListBucketResult><Contents><Key>d/a</Key>")}, Reply(status=404, headers=S3))
    assert listing_of(f"{cut}/d/") is Failure.REFUSED


def test_robots_and_the_settings_keep_us_from_asking(web):
    fenced = web.host({"/robots.txt": Reply("User-agent: *\nDisallow: /*/$", type="text/plain")})
    assert listing_of(f"{fenced}/d/") is Failure.REFUSED
    assert listing_of(f"{web.host()}/d/", hosts=[{"pattern": "127.*", "listings": False}]) is Failure.REFUSED
    assert [seen.path for seen in web.log] == ["/robots.txt"]

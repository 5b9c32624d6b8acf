import gzip
import os
import time

import pytest

from linkhealth.domain.masking import MASK
from tests.support.programs import free_port, need, running
from tests.support.pycsw import iso_record
from tests.support.web import Reply

NGINX = """daemon off; master_process off; pid {home}/pid; error_log {home}/errors; events {{}}
http {{
    log_format short '$status $uri'; access_log {home}/log short; types {{ text/html html; application/xml xml; }}
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    server {{ listen 127.0.0.1:{port}; root {home}/site; autoindex on; }}
}}"""


def record(key, name=None):
    return iso_record(key, links=[f"https://files.example/{name or key}.zip"])


def as_xml(key):
    return Reply(record(key), type="application/xml")


class Folder:
    def __init__(self, home, port):
        self.home, self.url = home, f"http://127.0.0.1:{port}/waf/"

    def put(self, name, text, age=3600):
        path = self.home / "site/waf" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (time.time() - age,) * 2)
        return path

    def files_asked(self):
        """Since the last call."""
        lines = (self.home / "log").read_text().splitlines()
        (self.home / "log").write_text("")
        return sorted(line for line in lines if "/waf/" in line and not line.endswith("/"))


@pytest.fixture
def folder(tmp_path):
    nginx, port, home = need("nginx", "run .ci/run", ["/usr/sbin"]), free_port(), tmp_path / "nginx"
    home.mkdir()
    (home / "conf").write_text(NGINX.format(home=home, port=port))
    served = Folder(home, port)
    served.put("a.xml", record("a"))
    served.put("2022/b é#1.xml", record("b"))
    served.put("2022/deep/both.xml", f"<all>{record('c')}{record('d')}</all>")
    served.put("notes.pdf", "%PDF")
    with running([nginx, "-e", home / "errors", "-c", home / "conf"], port):
        yield served


def test_a_folder_is_read_with_its_subfolders_and_only_what_changed_is_fetched_again(portal, folder):
    portal.run("ingest", folder.url.rstrip("/"))
    assert sorted(portal.column("record")) == ["a", "b", "c", "d"]
    assert len(folder.files_asked()) == 3
    folder.put("a.xml", record("a", "new"), age=600)
    (folder.home / "site/waf/2022/b é#1.xml").unlink()
    portal.run("ingest", folder.url.rstrip("/"))
    assert folder.files_asked() == ["200 /waf/a.xml"]
    assert sorted(portal.column("url")) == [f"https://files.example/{name}.zip" for name in ("c", "d", "new")]


def test_a_file_that_may_have_changed_within_its_listed_minute_is_asked_for_by_its_validators(portal, folder):
    path = folder.put("a.xml", record("a"), age=5)
    for _ in range(2):
        folder.files_asked()
        portal.run("ingest", folder.url)
    assert folder.files_asked() == ["304 /waf/a.xml"]
    path.write_text(record("a", "z"))
    portal.run("ingest", folder.url)
    assert "https://files.example/z.zip" in portal.column("url")


@pytest.mark.parametrize(("name", "text"), [("a.xml", "<gmd:MD"), ("a.xml", ""), ("2022/index.html", "<h1>Moved</h1>")])
def test_a_file_or_subfolder_that_cannot_be_read_is_named_and_withdraws_nothing(portal, folder, name, text):
    portal.run("ingest", folder.url)
    folder.put(name, text, age=600)
    assert name.removesuffix("index.html") in portal.run("ingest", folder.url, exit_code=3).output
    assert len(portal.export()) == 4


def test_patterns_choose_among_its_files(run_harvest, folder):
    assert run_harvest(folder.url, ignore=["deep/"]).whole == ["a", "b"]


def test_a_folder_that_contains_itself_ends(run_harvest, folder):
    (folder.home / "site/waf/2022/again").symlink_to(".")
    assert "nested more than 20" in run_harvest(folder.url).problem


@pytest.mark.parametrize(
    "page",
    [
        '<html><head><title>maps - /waf/</title></head><body><H1>maps - /waf/</H1><hr><pre><A HREF="/">[To Parent]</A>'
        '<br> 5/2/2023 10:11 AM 1200 <A HREF="/waf/a.xml">a.xml</A><br> 5/2/2023 10:11 AM 9 <A HREF="/waf/b.xml">b</A>'
        "<br></pre><hr></body></html>",
        '<html><h1>Our records</h1><a href="/">Home</a><a href="a.xml">Weirs</a><a href="./b.xml">Locks</a></html>',
    ],
    ids=["iis", "its own page"],
)
def test_other_indexes_are_read(run_harvest, web, page):
    host = web.host({"/waf/": Reply(page), "/waf/a.xml": as_xml("a"), "/waf/b.xml": as_xml("b")})
    assert run_harvest(f"{host}/waf/").whole == ["a", "b"]


@pytest.mark.parametrize("path", ["/bucket?prefix=iso/", "/bucket/iso/"])
def test_a_bucket_is_read_page_by_page(run_harvest, web, path):
    def listing(seen):
        key, more = ("iso/old/b.xml", "false") if seen.query.get("marker") else ("iso/a.xml", "true")
        body = f"<IsTruncated>{more}</IsTruncated><Contents><Key>{key}</Key></Contents>"
        return Reply(f"<ListBucketResult>{body}</ListBucketResult>", type="application/xml")

    host = web.host({"/bucket": listing, "/bucket/iso/a.xml": as_xml("a"), "/bucket/iso/old/b.xml": as_xml("b")})
    harvested = run_harvest(host + path)
    assert (harvested.whole, harvested.records[1].file) == (["a", "b"], "old/b.xml")


def index(**dates):
    rows = "".join(f'<a href="{name}.xml">{name}.xml</a> 02-May-2023 {date} 1K\n' for name, date in dates.items())
    return Reply(f"<html><title>Index of /waf/</title><pre>{rows}</pre></html>")


def dated(text, minute):
    return Reply(text, type="application/xml", headers={"Last-Modified": f"Tue, 02 May 2023 08:{minute}:30 GMT"})


@pytest.fixture
def site(web):
    """A folder whose answers a test replaces as it goes."""
    answers = {"/waf/": index(a="10:11"), "/waf/a.xml": dated(record("a"), 11)}

    def answer(path):
        return lambda seen: answers[path](seen) if callable(answers[path]) else answers[path]

    return web.host({path: answer(path) for path in answers}) + "/waf/", answers


def test_the_cache_is_filled_renewed_and_pruned(each_portal, site):
    url, answers = site
    each_portal.run("ingest", url)
    answers.update({"/waf/": index(a="10:12"), "/waf/a.xml": dated(record("a", "new"), 12)})
    each_portal.run("ingest", url)
    answers["/waf/a.xml"] = Reply(status=404)
    each_portal.run("ingest", url)
    assert each_portal.column("url") == ["https://files.example/new.zip"]
    answers["/waf/"] = index()
    each_portal.run("ingest", url, exit_code=3)
    answers["/waf/"] = index(a="10:12")
    assert "404" in each_portal.run("ingest", url, exit_code=3).output


@pytest.mark.parametrize(
    ("stand_in", "exit_code"),
    [(Reply("<html><p>Back soon</p></html>"), 3), (dated(record("a"), 11), 0)],
    ids=["a notice", "a proxy's old copy"],
)
def test_what_is_sent_in_a_changed_files_place_is_not_taken_for_it_from_then_on(portal, site, stand_in, exit_code):
    url, answers = site
    portal.run("ingest", url)
    answers.update({"/waf/": index(a="10:12"), "/waf/a.xml": stand_in})
    portal.run("ingest", url, exit_code=exit_code)
    answers["/waf/a.xml"] = dated(record("a", "new"), 12)
    portal.run("ingest", url)
    assert portal.column("url") == ["https://files.example/new.zip"]


def test_a_file_that_is_replaced_by_an_older_one_is_fetched(portal, site):
    url, answers = site
    portal.run("ingest", url)
    answers["/waf/"], older = index(a="10:10"), dated(record("a", "restored"), 10)
    answers["/waf/a.xml"] = lambda seen: Reply(status=304) if "if-modified-since" in seen.headers else older
    portal.run("ingest", url)
    assert portal.column("url") == ["https://files.example/restored.zip"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_that_holds_the_sources_key_is_not_cached(portal, site, pack):
    url, answers = site
    answers["/waf/a.xml"] = dated(pack(record("a", "a?api_key=0123456789abcdef&amp;b").encode()), 11)
    portal.run("ingest", f"{url}?api_key=0123456789abcdef")
    answers["/waf/a.xml"] = Reply(status=404)
    assert "404" in portal.run("ingest", f"{url}?api_key=0123456789abcdef", exit_code=3).output


def test_a_web_page_in_place_of_a_small_folder_withdraws_nothing(portal, site):
    url, answers = site
    portal.run("ingest", url)
    links = "".join(f'<a href="https://help.example/{n}.pdf">Guide {n}</a>' for n in range(12))
    answers["/waf/"] = Reply(f"<html><title>Survey office</title><h1>Survey office</h1>{links}</html>")
    assert "1 of its 1 records are gone" in portal.run("ingest", url, exit_code=3).output
    assert "https://files.example/a.zip" in portal.column("url")


def test_each_record_that_a_page_of_its_own_links_to_is_read_or_named(portal, web):
    names = ["a.xml", "b.xml", "c.xml", "urn:d.xml", "old/e.xml"]
    links = "".join(f'<a href="./{name}#top">A record</a>' for name in [*names, "../other/f.xml"])
    files = {f"/waf/{name}": as_xml(name[-5]) for name in names}
    host = web.host(files | {"/waf/urn%3Ad.xml": as_xml("d"), "/waf/": Reply(f"<html>{links}</html>")})
    assert "other/f.xml" in portal.run("ingest", f"{host}/waf/").output
    assert sorted(portal.column("record")) == list("abcde")


def test_a_file_with_an_odd_name_that_now_holds_something_else_withdraws_nothing(portal, folder):
    folder.put("two  spaces.xml", record("e"))
    portal.run("ingest", folder.url)
    folder.put("two  spaces.xml", "<other><a>1</a></other>", age=600)
    portal.run("ingest", folder.url, exit_code=3)
    assert "e" in portal.column("record")


def test_the_sources_key_is_masked_in_a_files_name(run_harvest, web):
    host = web.host({"/waf/": index(x0123456789abcdef="10:11"), "/waf/x0123456789abcdef.xml": as_xml("a")})
    [harvested] = run_harvest(f"{host}/waf/?api_key=0123456789abcdef").records
    assert harvested.file == f"x{MASK}.xml"


def test_a_long_index_is_read_to_its_end(run_harvest, folder):
    for n in range(1500):
        folder.put(f"long/preview-{n}.png", "")
    folder.put("long/z.xml", record("z"))
    assert run_harvest(folder.url).whole == list("abcdz")
    assert run_harvest(f"{folder.url}long/").whole == ["z"]


def test_a_list_that_is_shorter_than_its_listing_says_withdraws_nothing(portal, web):
    lines = [b"url\n", *(f"https://files.example/{n}.zip\n".encode() for n in range(5))]
    row = f'<a href="a.csv">a.csv</a> {sum(map(len, lines))}'
    dates = iter(["10:11"] * 2 + ["10:12"] * 4)

    def listing(seen):
        return Reply(
            f"<title>Index of /waf/</title><pre>{row.replace('</a>', f'</a> 02-May-2023 {next(dates)}')}</pre>"
        )

    def table(seen):
        if seen.headers.get("if-none-match") == (etag := f'"{len(web.seen_by(host)) > 3}"'):
            return Reply(status=304)
        return Reply(iter(lines), type="text/csv", headers={"ETag": etag})

    host = web.host({"/waf/": listing, "/waf/a.csv": table})
    portal.run("ingest", f"{host}/waf/")
    last = lines.pop()
    assert "only 116 of the 144 bytes" in portal.run("ingest", f"{host}/waf/", exit_code=3).output
    assert len(portal.export()) == 5
    lines.append(last)
    portal.run("ingest", f"{host}/waf/")


def test_names_that_are_not_utf8_are_read(portal, folder):
    folder.put(os.fsdecode(b"r\xe9gion/c\xf4te.xml"), record("e"))
    folder.put(os.fsdecode(b"r\xe9gion/c\xf6te.xml"), record("f"))
    portal.run("ingest", folder.url)
    assert sorted(portal.column("record")) == list("abcdef")

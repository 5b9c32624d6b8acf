import os
import time

import pytest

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

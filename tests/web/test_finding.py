"""Pages say only what is so, and every figure leads to its list."""

import csv
import subprocess
from datetime import datetime

import pytest
from playwright.sync_api import expect

from linkhealth.store.search import FEW
from tests.support.browser import sign_in
from tests.support.desk import BEARER, serving, visiting
from tests.support.programs import need

FILES = "https://files.example/data/"


def urls(api, **query):
    return [link["url"] for link in api.get("/api/links", params=query).json()["items"]]


def test_incidents_claim_no_more_than_their_links_show(portal):
    found = {"a/1.zip": "unavailable", "a/2.zip": "empty", "b/3.zip": "wrong_content", "b/4.zip": "timeout"}
    found |= {"c/d/5.zip": "not_found", "c/d/6.zip": "not_found"}
    portal.load([FILES + name for name in [*found, "a/fine.zip"]])
    for day in range(1, 9):
        portal.observe(day, {FILES + name: reason for name, reason in found.items()})
    with visiting(portal, day=8, headers=BEARER) as api:
        assert {each["headline"]: each["where"] for each in api.get("/api/incidents").json()["items"]} == {
            "Server errors": "files.example",
            "No answer": "files.example",
            "Empty files": FILES + "a/2.zip",
            "Something else in place of the file": FILES + "b/3.zip",
            "Moved or removed": FILES + "c/d/",
        }


def test_an_incident_shows_when_it_last_worked_and_first_failed_and_takes_notes(each_portal, page):
    each_portal.load([FILES + "a.zip"])
    for day, found in enumerate(["ok", "not_found", "not_found", "not_found"]):
        each_portal.observe(day, {FILES + "a.zip": found})
    worked, failed = (f"{each_portal.settings.clock(day)():%Y-%m-%d}" for day in (0, 1))
    with serving(each_portal, day=3) as site:
        sign_in(page, f"{site}/links/1")
        expect(page.locator(".facts")).to_contain_text(f"First failed{failed}")
        page.get_by_role("link", name="Moved or removed").click()
        expect(page.locator(".facts")).to_contain_text(f"Last worked{worked} First failed{failed}")
        page.get_by_text("Add a note").click()
        page.get_by_label("What others should know").fill("told them, ticket 123")
        page.get_by_role("button", name="Add the note").click()
        expect(page.get_by_role("list", name="Notes")).to_contain_text("told them, ticket 123day shift")


def test_a_downloaded_list_opens_in_libreoffice_with_the_dates_of_the_page(portal, page, tmp_path):
    office = need("soffice", "install LibreOffice (Debian: libreoffice-calc)")
    portal.configure(timezone="Pacific/Kiritimati" if portal.settings.clock()().hour >= 10 else "Pacific/Pago_Pago")
    titles = ["Tromsø, “kart”", "=1+1"]
    portal.load([{"url": f"{FILES}{n}.zip", "title": title} for n, title in enumerate(titles)])
    portal.observe(0, {f"{FILES}{n}.zip": "ok" for n in range(2)})
    with serving(portal) as site:
        sign_in(page, f"{site}/links")
        shown = page.locator("[data-label='Last worked']").first.inner_text()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download as CSV").click()
        download.value.save_as(tmp_path / "links.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    utf8 = "Text - txt - csv (StarCalc):44,34,76"  # with no import dialog, LibreOffice does not look for the encoding
    convert = [f"--infilter={utf8}", "--convert-to", f"csv:{utf8}", "--outdir", tmp_path / "opened"]
    subprocess.run([office, profile, "--headless", *convert, tmp_path / "links.csv"], check=True, capture_output=True)
    rows = list(csv.DictReader((tmp_path / "opened/links.csv").read_text("utf-8-sig").splitlines()))
    assert [row["title"].lstrip("'") for row in rows] == titles
    assert str(datetime.fromisoformat(rows[0]["last_ok_at"]).date()) == shown != f"{portal.settings.clock()():%Y-%m-%d}"


def test_every_count_on_the_overview_opens_a_list_of_that_length(each_portal, page):
    rows = [{"record": f"r{n // 2}", "url": f"{FILES}{n}.zip", "role": "download"} for n in range(1300)]
    each_portal.load(
        [*rows, {"url": "https://files.example/about"}, {"url": "C:\\data\\a.shp", "role": "documentation"}]
    )
    for day in (1, 2, 3):
        each_portal.observe(day, {row["url"]: "not_found" for row in [*rows[:4], *rows[-110:]]})
    with serving(each_portal, day=3) as site:
        sign_in(page, site)
        counts = page.locator("td.number:not([data-label=Healthy]) a").evaluate_all(
            "all => all.map(a => [a.href, a.text])"
        )
        assert len(counts) >= 8
        for url, count in counts:
            page.goto(url)
            expect(page.locator(".subheading strong")).to_contain_text(f"{count} ")
            expect(page.get_by_role("rowheader")).to_have_count(min(int(count.replace(",", "")), 50))
        page.goto(site)
        page.get_by_role("link", name="Marked records 57").click()
        page.get_by_role("link", name="Next page").click()
        expect(page.get_by_text("57 records.")).to_be_visible()
        expect(page.get_by_role("rowheader")).to_have_count(7)
        page.get_by_role("link", name="Previous page").click()
        expect(page.get_by_role("rowheader")).to_have_count(50)


def test_search_takes_plain_letters_pasted_urls_and_what_was_withdrawn(each_portal):
    typed = {"Tromsø": "tromso", "Łodzi": "lodzi", "Đà Nẵng": "da nang", "Cœur": "coeur"}
    rows = [{"url": f"{FILES}{n}.zip", "title": title} for n, title in enumerate(typed)]
    each_portal.load([*rows, {"url": FILES + "old.zip", "title": "Harbour depths"}])
    each_portal.load(rows)
    with visiting(each_portal, headers=BEARER) as api:
        for row in rows:
            assert urls(api, q=typed[row["title"]]) == urls(api, q=row["title"]) == [row["url"]]
        assert urls(api, q=f"{FILES}1.zip?utm_source=mail&fbclid=x#top") == [f"{FILES}1.zip"]
        for text in ("harbour", FILES + "old.zip#top"):
            found = api.get("/api/withdrawn", params={"q": text}).json()
            assert [found["links"][0]["url"], found["records"][0]["title"]] == [FILES + "old.zip", "Harbour depths"]
            assert "Harbour depths" in api.get("/links", params={"q": text}).text


@pytest.mark.parametrize(("typed", "count"), [("TROMSO kommune", 1), ("bergen", 1), ("kommune", 0)])
def test_the_publisher_filter_needs_no_exact_spelling(portal, typed, count):
    names = ["Tromsø kommune", "Bergen kommune"]
    records = [{"record": name, "publisher": name, "links": [{"url": FILES}]} for name in names]
    with visiting(portal, headers=BEARER) as api:
        api.put("/api/records", json={"source": "towns", "records": records})
        assert len(urls(api, publisher=typed)) == count
        assert ("Several publishers match" in api.get("/links", params={"publisher": typed}).text) is (count == 0)


def test_sources_and_runs_tell_what_happened(each_portal):
    each_portal.load([FILES + "a.zip"], custodian="data@portal.example")
    (each_portal.folder / "catalogue.csv").unlink()
    each_portal.run("ingest", exit_code=3)
    with visiting(each_portal, headers=BEARER) as api:
        (source,) = api.get("/api/sources").json()
        assert (source["custodian"], source["links"], bool(source["problem"])) == ("data@portal.example", 1, True)
        assert [run["status"] == "done" for run in api.get("/api/runs").json()["items"]] == [False, True]
        assert "records: 1" in api.get("/runs").text


def test_a_withdrawn_link_is_found_among_thousands_of_current_matches(each_portal):
    rows = [{"url": FILES, "title": "Harbour"}] * FEW
    each_portal.load([*rows, {"url": FILES, "title": "Harbour"}, {"url": FILES + "old.zip", "title": "Harbour"}])
    each_portal.load(rows)
    with visiting(each_portal, headers=BEARER) as api:
        api.get("/links.csv?q=harbour")  # waits for the index
        for text in ("harbour", "harb", FILES):
            found = api.get("/api/withdrawn", params={"q": text}).json()
            assert [link["record"] for link in found["links"]] == [f"r{FEW}", f"r{FEW + 1}"]


def test_a_link_field_that_holds_a_word_hides_no_other_match(portal):
    portal.load([{"url": "roads", "title": "Bridges"}, {"url": FILES + "a.zip", "title": "Roads"}])
    with visiting(portal, headers=BEARER) as api:
        assert sorted(urls(api, q="roads")) == [FILES + "a.zip", "roads"]

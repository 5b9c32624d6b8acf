"""Mail about the records that a CKAN harvests from elsewhere, with real harvests, crawls and runs of `apply`."""

import pytest

from tests.mail.office import RIVERS, signed_link
from tests.sources.simulated import CKAN_SEARCH, ckan_answer
from tests.support.correcting import undo
from tests.support.desk import BEARER, visiting
from tests.support.moving import file
from tests.support.smtp import text_of
from tests.support.web import redirect

ASKED, RETRACTED = "Please correct 1 link to your data", "Please disregard our correction of 1 link"
BROKEN = "1 link to your data is broken"


class Agency:
    """Its files, its datasets in the portal's CKAN, and its mail."""

    def __init__(self, office, web, names="ab"):
        self.office, self.portal, self.day = office, office.portal, 0
        self.files = {f"/{name}.zip": file(name) for name in names}
        self.origin = web.host(self.files)
        self.urls = {name: f"{self.origin}/{name}.zip" for name in names}
        ckan = web.host(
            {
                CKAN_SEARCH: lambda _: ckan_answer({"count": len(names), "results": list(map(self.dataset, names))}),
                "/api/3/action/package_show": lambda seen: ckan_answer(self.dataset(seen.query["id"])),
            }
        )
        self.source = {"name": "ckan", "location": ckan + CKAN_SEARCH, "write": True, "custodian": RIVERS}
        self.source["public_repairs"] = True
        self.portal.configure(sources=[self.source], server={"public_url": "https://links.portal.example"})
        assert self.days(1) == []

    def dataset(self, name):
        resources = [{"id": f"{name}-0", "url": self.urls[name]}]
        return {"id": name, "name": name, "harvest_object_id": name, "resources": resources}

    def give_role(self, role):
        self.portal.configure(sources=[self.source | {"roles": {"*/a.zip": role}}])

    def decide(self, name, kind="relocate"):
        details = {"new_url": f"{self.origin}/new/{name}.zip"} if kind == "relocate" else {}
        self.office.act(self.day, self.urls[name], kind, **details)

    def days(self, count):
        """Returns the subjects of those days' mail, which is kept in `mail`."""
        self.mail = []
        for _ in range(count):
            self.portal.run("ingest")
            self.portal.crawl(self.day)
            self.portal.run("apply")
            self.mail += self.office.notify(self.day)
            self.day += 1
        return [message["Subject"] for message in self.mail]

    def lose_file_after_moving_it(self):
        """Leaves the link broken, with a verified repair."""
        self.files |= {"/new/a.zip": file("a"), "/a.zip": redirect("/new/a.zip", 301)}
        self.days(1)
        del self.files["/a.zip"]
        assert self.days(3) == [BROKEN] and "Verified repair" in text_of(self.mail[0])


def test_a_repair_is_asked_for_once_and_a_closing_note_follows_when_it_is_made(office, web):
    agency = Agency(office, web)
    agency.lose_file_after_moving_it()
    agency.decide("a", "repair")
    assert agency.days(2) == [ASKED]
    agency.urls["a"] = f"{agency.origin}/new/a.zip"
    assert len(agency.days(3)) == 1 and "WORKING AGAIN" in text_of(agency.mail[0])


def test_a_broken_links_repair_is_retracted_when_its_new_address_dies(office, web):
    agency = Agency(office, web)
    agency.lose_file_after_moving_it()
    agency.decide("a", "repair")
    assert agency.days(1) == [ASKED]
    del agency.files["/new/a.zip"]
    agency.day += 7
    assert agency.days(2) == [RETRACTED]


def test_a_link_that_changes_its_role_is_asked_for_once_and_retracted_once(each_office, web):
    agency = Agency(each_office, web)
    agency.decide("a")
    assert agency.days(1) == [ASKED]
    for role in ("documentation", "download", "documentation"):
        agency.give_role(role)
        assert agency.days(1) == []
    undo(agency.portal, 1, day=agency.day)
    assert agency.days(2) == [RETRACTED]


def test_daily_changes_and_daily_failures_take_turns(office, web):
    agency = Agency(office, web, "abcdefghij")
    subjects = []
    for lost, moved in zip("abcde", "fghij", strict=True):
        del agency.files[f"/{lost}.zip"]
        agency.decide(moved)
        subjects += agency.days(1)
    subjects += agency.days(1)
    assert ["broken" in subject for subject in subjects] == [False, False, False, True, False, True]


@pytest.mark.parametrize("works", [True, False])
def test_a_change_that_is_not_made_holds_back_the_closing_note_only_if_its_link_fails(office, web, works):
    agency = Agency(office, web)
    del agency.files["/a.zip"]
    if not works:
        del agency.files["/b.zip"]
    agency.days(1)
    agency.decide("b")
    assert agency.days(2) == [ASKED, BROKEN]
    agency.files["/a.zip"] = file("a")
    assert len(agency.days(2)) == works


def test_a_repair_that_curators_have_undone_is_offered_no_more(office, web):
    agency = Agency(office, web)
    agency.lose_file_after_moving_it()
    agency.decide("a", "repair")
    assert agency.days(1) == [ASKED]
    undo(agency.portal, 1, day=agency.day)
    assert agency.days(1) == [RETRACTED] and "/new/a.zip" in text_of(agency.mail[0])
    agency.day += 14
    assert len(agency.days(1)) == 1
    with visiting(agency.portal, agency.day) as client:
        for text in (text_of(agency.mail[0]), client.get(signed_link(agency.mail[0], "/custodian")).text):
            assert agency.urls["a"] in text and "/new/a.zip" not in text
        assert client.get("/badge.json", params={"url": agency.urls["a"]}).json()["new_url"] is None
        agency.decide("a", "repair")
        assert client.get("/badge.json", params={"url": agency.urls["a"]}).json()["new_url"].endswith("/new/a.zip")


def test_a_change_stays_on_its_custodians_page_when_its_link_changes_its_role(each_office, web):
    agency = Agency(each_office, web)
    agency.lose_file_after_moving_it()
    page = signed_link(agency.mail[0], "/custodian")
    agency.decide("a", "repair")
    assert agency.days(1) == [ASKED]
    agency.give_role("service")
    agency.portal.run("ingest")
    with visiting(agency.portal, agency.day) as client:
        assert "Change it to" in client.get(page).text
    assert agency.days(1) == []


@pytest.mark.parametrize(("folder", "subjects", "waiting"), [("new", [ASKED], 0), ("v2", [], 1)])
def test_all_verified_leaves_a_repair_that_a_custodian_disputes(each_office, web, folder, subjects, waiting):
    agency = Agency(each_office, web)
    agency.lose_file_after_moving_it()
    propose = signed_link(agency.mail[0], "/custodian").replace("?", "/propose?")
    with visiting(agency.portal, agency.day, headers=BEARER) as client:
        client.post(propose, data={"link": 1, "url": f"{agency.origin}/{folder}/a.zip"})
        agency.portal.run("apply", "--all-verified")
        assert len(client.get("/api/proposals").json()["items"]) == waiting
    assert agency.days(1) == subjects

"""How long a decision lasts, and what it quiets."""

import pytest

from linkhealth.domain.enums import Outcome
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from linkhealth.store.proposals import propose_url
from tests.mail.office import row
from tests.web.test_curating import GOOD, A, B, C, act, break_links, curating, listed


def changes(api):
    return [(each["change"], each["record"], each["url"]) for each in api.get("/api/changes").json()["items"]]


def propose(portal, link_id):
    with portal.database() as database, database.write() as connection:
        propose_url(connection, link_id, GOOD, "data@agency.example", portal.settings.clock()())


def test_a_decision_on_a_link_lasts_while_its_record_has_that_url(each_portal):
    break_links(each_portal)
    with curating(each_portal) as api:
        act(api, "remove", links=[1], note="Gone for good.")
        moved = act(api, "relocate", links=[2], new_url=GOOD)
        for role in ("service", "download", "service"):
            each_portal.load([row(A, role), row(B, role), row(C, record="r0"), row(A, record="other")])
            assert changes(api) == [("remove", "r0", A), ("relocate", "r1", B)]
            assert listed(api, "changes", "new_url") == [None, GOOD]
            assert listed(api, "incidents", "links") == [1, 1]
        api.post(f"/api/actions/{moved['id']}/undo")
        each_portal.load([A + "?v=2", B])
        assert changes(api) == []


def test_removing_a_layer_spares_those_that_come_to_share_its_url(portal):
    def layers(*names):
        portal.load([row("http://maps.example/ows", "service", protocol="wms", layer=n, record="r") for n in names])

    layers("roads")
    with curating(portal) as api:
        act(api, "remove", links=[1], note="Gone for good.")
        layers("roads", "rivers")
        assert listed(api, "changes", "layer") == ["roads"]


def test_a_retirement_lasts_until_its_record_is_withdrawn(each_portal):
    def put(*urls):
        record = {"record": "r0", "links": [{"url": url} for url in urls]}
        api.put("/api/records", json={"source": "pushed", "records": [record]}).raise_for_status()

    break_links(each_portal)
    with curating(each_portal) as api:
        act(api, "retire", links=[1])
        each_portal.load([A + "?v=2", B, C, GOOD])
        for day in (4, 5):
            each_portal.observe(day, {A + "?v=2": "not_found"})
        assert changes(api) == [("retire", "r0", A + "?v=2")]
        assert listed(api, "incidents", "links") == [1, 1]

        each_portal.load([row(url, record=f"r{n}") for n, url in enumerate([B, C, GOOD], 1)])
        assert changes(api) == []
        each_portal.load([A, B, C, GOOD])
        assert changes(api) == []

        put(A + "?pushed")
        act(api, "retire", links=listed(api, "links?source=pushed", "id"))
        put()
        assert changes(api) == [("retire", "r0", A + "?pushed")]
        put(B)
        assert changes(api) == [("retire", "r0", B)]


@pytest.mark.parametrize(("kind", "left"), [("repair", ["repair"]), ("retire", ["retire"])])
def test_a_decision_made_while_a_link_worked_hides_no_later_failure(each_portal, kind, left):
    each_portal.load([A])
    each_portal.observe(0, {A: Verdict(Outcome.OK, repair=Repair(RepairKind.REDIRECT, A, B))})
    with curating(each_portal, day=0) as api:
        act(api, kind, links=[1])
        assert listed(api, "changes", "change") == [kind]
    for day in (1, 2, 3):
        each_portal.observe(day, {A: "not_found"})
    with curating(each_portal) as api:
        assert listed(api, "incidents", "links") == [1]
        assert listed(api, "changes", "change") == left
        act(api, "remove", links=[1], note="Gone for good.")
        assert listed(api, "incidents", "links") == []


def test_a_decision_made_early_in_a_failure_quiets_the_rest_of_it(portal):
    portal.load([A])
    portal.observe(0, {A: "ok"})
    portal.observe(1, {A: "not_found"})
    with curating(portal, day=1) as api:
        act(api, "relocate", links=[1], new_url=GOOD)
        for day, found in enumerate(["not_found", "blocked", "not_found"], 2):
            portal.observe(day, {A: found})
        assert listed(api, "incidents", "links") == []


def test_a_decision_settles_the_links_proposals_until_it_is_undone(each_portal):
    break_links(each_portal)
    propose(each_portal, 1)
    propose(each_portal, 2)
    with curating(each_portal) as api:
        retired = act(api, "retire", links=[1])
        assert listed(api, "proposals", "link_id") == [2]
        assert api.post("/api/proposals/1/accept").status_code == 400
        api.post(f"/api/actions/{retired['id']}/undo")
        assert listed(api, "proposals", "link_id") == [1, 2]


def test_a_late_proposal_cannot_replace_a_retirement(portal):
    break_links(portal)
    with curating(portal) as api:
        act(api, "retire", links=[1])
        propose(portal, 1)
        assert "Undo that decision first" in api.post("/api/proposals/1/accept").json()["detail"]
        assert changes(api) == [("retire", "r0", A)]

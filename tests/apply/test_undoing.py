"""Undoing a correction, in any order with decisions, harvests and crashes."""

import json

import pytest

from linkhealth.services import apply
from linkhealth.store.conflicts import ConflictError
from tests.support.correcting import change_list, decide, keep, package, relocate, undo
from tests.support.web import Reply, redirect, static

A, B, C = (f"http://old.example/{name}.zip" for name in "abc")
FORMATS = {"a.json": lambda url: package("a", url), "list.txt": lambda url: f"{url}\n"}


def play(portal, steps):
    for step in steps:
        if isinstance(step, dict):
            relocate(portal, step)
        elif isinstance(step, int):
            undo(portal, step)
        else:
            portal.run(step)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([1, {A: C}], C),
        ([1, {A: C}, "ingest"], C),
        ([1, {A: C}, "ingest", "ingest"], C),
        ([1, {A: B}, "ingest"], B),
        ([1, {A: C}, "ingest", 2], A),
        ([1, {A: C}, "ingest", {B: C + "2"}], C + "2"),
        ([1, {A: C}, "ingest", "apply", "ingest", 2], A),
        (["ingest", 1, {B: C}], C),
        (["ingest", {B: C}, 1], C),
        (["ingest", 1, {B: C}, "apply", "ingest", 2], A),
        (["ingest", {B: C}, "apply", "ingest", 1, 2], A),
        (["ingest", {B: A}, "apply", "ingest", 1, 2], A),
    ],
)
def test_a_link_ends_at_its_last_standing_decision(each_portal, name, steps, expected):
    file = keep(each_portal, {name: FORMATS[name](A)}) / name
    play(each_portal, [{A: B}, "apply", *steps, "apply"])
    assert file.read_text() == FORMATS[name](expected)
    each_portal.run("ingest")
    assert change_list(each_portal) == []


def test_a_repair_that_is_accepted_after_an_undo_outlives_a_harvest(portal, web):
    new = web.host({"/a.zip": static()}) + "/a.zip"
    old = web.host({"/a.zip": redirect(new, 301)}) + "/a.zip"
    file = keep(portal, {"a.json": package("a", old)}) / "a.json"
    portal.crawl(0)
    play(portal, [{old: B}, "apply", 1])
    decide(portal, old, "repair")
    play(portal, ["ingest", "apply"])
    assert file.read_text() == package("a", new)


def test_a_removal_that_is_decided_after_an_undo_outlives_a_harvest(portal):
    keep(portal, {"a.json": package("a", A)})
    play(portal, [{A: B}, "apply", 1])
    decide(portal, A, "remove", note="Gone after all.")
    for step in "ingest", "apply", "ingest":
        portal.run(step)
        assert "remove" in [change.change for change in change_list(portal)]


def test_an_address_that_an_undo_has_taken_out_takes_no_decision(each_portal):
    keep(each_portal, {"a.json": package("a", A)})
    play(each_portal, [{A: B}, "apply", "ingest", 1, "apply"])
    with pytest.raises(ConflictError, match="just been corrected"):
        relocate(each_portal, {B: C})


def test_a_dry_run_shows_an_undo_and_the_next_decision_as_one_change(portal):
    keep(portal, {"list.txt": f"{A}\n"})
    play(portal, [{A: B}, "apply", 1, {A: C}])
    assert portal.run("apply", "--dry-run").stdout.endswith(f"@@\n-{B}\n+{C}\n")


@pytest.mark.parametrize("name", ["a.json", "list.txt"])
@pytest.mark.parametrize("last", [A, C])
def test_a_link_that_takes_the_address_that_another_leaves_is_changed_once(each_portal, name, last):
    def record(*urls):
        return package("a", *urls) if name == "a.json" else "\n".join(urls) + "\n"

    file = keep(each_portal, {name: record(A, B)}) / name
    play(each_portal, [{A: B, B: last}, "apply", "ingest", "apply"])
    assert file.read_text() == record(B, last)
    assert change_list(each_portal) == []
    undo(each_portal, 2)
    assert [change.state for change in change_list(each_portal)] == ["manual"]


@pytest.mark.parametrize(("old", "new"), [("", ""), ("&session=1", ""), ("", "&session=2")])
def test_a_list_of_urls_is_corrected_and_restored_without_force(each_portal, old, new):
    before = "".join(f"{A}?n={n}{old}\n" for n in range(21))
    file = keep(each_portal, {"list.txt": before}, strip_params=["session"]) / "list.txt"
    play(each_portal, [{f"{A}?n={n}": f"{B}?n={n}{new}" for n in range(21)}, "apply", "ingest"])
    assert file.read_text() == "".join(f"{B}?n={n}{old}{new}\n" for n in range(21))
    play(each_portal, [*range(1, 22), "apply", "ingest"])
    assert file.read_text() == before
    assert change_list(each_portal) == []


def test_a_change_that_a_crash_left_unrecorded_can_be_undone(each_portal):
    files = {f"{n}.json": package(str(n), A) for n in range(3)}
    folder = keep(each_portal, files)
    relocate(each_portal, {A: B})

    def crash(*_):
        if B in (folder / "1.json").read_text():
            raise KeyboardInterrupt

    with each_portal.context() as context, pytest.raises(KeyboardInterrupt):
        apply.apply(context, "a curator", progress=crash)
    play(each_portal, ["ingest", 1, "apply"])
    assert {file.name: file.read_text() for file in folder.iterdir()} == files


def test_a_change_whose_answer_was_lost_can_be_undone(portal, web):
    record = json.loads(package("a", A))

    def answer(result):
        return Reply(json.dumps({"success": True, "result": result}), type="application/json")

    def revise(request):
        record["resources"][0]["url"] = url = A if record["resources"][0]["url"] == B else B
        return Reply(status=504) if url == B else answer(record)

    routes = {
        "package_search": lambda _: answer({"count": 1, "results": [record]}),
        "package_show": lambda _: answer(record),
        "package_revise": revise,
    }
    api = web.host({f"/api/3/action/{name}": route for name, route in routes.items()}) + "/api/3/action"
    portal.configure(sources=[{"name": "ckan", "location": f"{api}/package_search", "write": True}])
    play(portal, ["ingest", {A: B}])
    portal.run("apply", exit_code=3)
    play(portal, ["ingest", 1, "apply"])
    assert record["resources"][0]["url"] == A


def test_all_verified_does_not_accept_again_what_a_curator_has_undone(portal, web):
    routes = {"/a.zip": redirect((new := web.host({"/a.zip": static(), "/b/a.zip": static()})) + "/a.zip", 301)}
    old = web.host(routes) + "/a.zip"
    file = keep(portal, {"a.json": package("a", old)}) / "a.json"
    portal.crawl(0)
    portal.run("apply", "--all-verified")
    undo(portal, 1)
    portal.run("apply", "--all-verified")
    assert file.read_text() == package("a", old)
    routes["/a.zip"] = redirect(new + "/b/a.zip", 301)
    portal.crawl(1)
    assert portal.column("repair_url") == [new + "/b/a.zip"]
    portal.run("apply", "--all-verified")
    assert file.read_text() == package("a", new + "/b/a.zip")


def test_the_desk_applies_only_what_its_preview_has_shown(each_portal):
    file = keep(each_portal, {"a.json": package("a", A, B, C)}) / "a.json"
    play(each_portal, [{A: A + "2"}, "apply", {B: B + "2"}])
    with each_portal.context() as context:
        shown = apply.preview(context)
        play(each_portal, [1, {C: C + "2"}])
        apply.apply(context, "a curator", decided_until=shown.decided_until)
    assert file.read_text() == package("a", A + "2", B + "2", C)

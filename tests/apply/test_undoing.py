"""Undoing a correction, in any order with decisions, harvests and crashes."""

import json

import pytest

from linkhealth.services import apply
from linkhealth.services.ingest import ingest
from linkhealth.store.conflicts import ConflictError
from tests.support.correcting import change_list, crashed_apply, decide, keep, package, relocate, undo
from tests.support.web import Reply, redirect, static

A, B, C = (f"http://old.example/{name}.zip" for name in "abc")
FORMATS = {"a.json": lambda *urls: package("a", *urls), "list.txt": lambda *urls: "\n".join(urls) + "\n"}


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


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("last", [A, C])
def test_a_link_that_takes_the_address_that_another_leaves_is_changed_once(each_portal, name, last):
    record = FORMATS[name]
    file = keep(each_portal, {name: record(A, B)}) / name
    play(each_portal, [{A: B, B: last}, "apply", "ingest", "apply"])
    assert file.read_text() == record(B, last)
    assert change_list(each_portal) == []
    play(each_portal, [1, 2, "apply"])
    assert file.read_text() == record(A, B)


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
    with pytest.raises(ConflictError, match="Undo that step first"):
        relocate(portal, {A: C})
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


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("last", [A, C])
def test_a_swap_that_a_crash_left_unrecorded_is_not_repeated_after_a_harvest(each_portal, name, last):
    file = keep(each_portal, {name: FORMATS[name](A, B)}) / name
    relocate(each_portal, {A: B, B: last})
    crashed_apply(each_portal)
    play(each_portal, ["ingest", "apply"])
    assert file.read_text() == FORMATS[name](B, last)
    assert change_list(each_portal) == []


@pytest.mark.parametrize("name", FORMATS)
def test_an_undo_spares_a_link_that_has_come_to_the_same_address_since(each_portal, name):
    portal = each_portal
    file = keep(portal, {name: FORMATS[name](A, B)}) / name
    play(portal, [{A: C}, "apply", "ingest", {B: C}, "apply", "ingest"])
    assert "For a person: 1." in portal.run("apply", "--undo", 1).stderr
    assert file.read_text() == FORMATS[name](C, C)
    for day, states in (6, ["manual"]), (8, []):
        with portal.context(day) as context:
            ingest(context)
        assert [change.state for change in change_list(portal)] == states


@pytest.mark.parametrize("name", FORMATS)
def test_a_link_that_was_written_in_two_places_is_restored_in_both(each_portal, name):
    file = keep(each_portal, {name: FORMATS[name](A, A)}) / name
    play(each_portal, [{A: B}, "apply", "ingest", 1, "apply"])
    assert file.read_text() == FORMATS[name](A, A)


def test_a_link_that_a_crashed_run_may_have_changed_takes_no_decision_that_a_harvest_would_drop(portal):
    file = keep(portal, {"a.json": package("a", A)}) / "a.json"
    for steps, url in ([{A: B}], A), (["ingest", 1], B):
        play(portal, steps)
        crashed_apply(portal)
        with pytest.raises(ConflictError, match="Undo that step first, or wait"):
            relocate(portal, {url: C})
    play(portal, ["ingest", {A: C}, "apply"])
    assert file.read_text() == package("a", C)


def test_the_undo_of_a_failed_change_spares_a_link_that_always_had_the_new_address(portal):
    file = keep(portal, {"list.txt": f"{A}\n{B}\n"}) / "list.txt"
    relocate(portal, {A: B})
    (obstacle := file.with_name(".list.txt.linkhealth")).mkdir()
    portal.run("apply", exit_code=3)
    obstacle.rmdir()
    file.write_text(edited := f"{C}\n{A}\n{B}\n")
    portal.run("apply", "--undo", 1)
    assert file.read_text() == edited


def test_a_harvest_that_read_the_record_before_a_write_does_not_count_as_showing_it(portal):
    keep(portal, {"a.json": package("a", A)})
    relocate(portal, {A: B})
    with portal.context() as context:
        ingest(context, progress=lambda *_: apply.apply(context, "a curator"))
    assert [change.state for change in change_list(portal)] == ["applied"]
    with pytest.raises(ConflictError, match="just been corrected"):
        relocate(portal, {A: C})


def table(*urls):
    return "record,url\n" + "".join(f"a,{url}\n" for url in urls)


@pytest.mark.parametrize("record", [table, FORMATS["list.txt"]], ids=["table", "list"])
@pytest.mark.parametrize(
    ("first", "by_hand", "later"),
    [([A, C], [A + "2", C], {C: B}), ([A], [C], {C: B}), ([A], [A], {A: B})],
    ids=["another link", "in its place", "restored"],
)
def test_an_undo_spares_the_same_address_where_a_later_step_wrote_it(each_portal, record, first, by_hand, later):
    name = "a.csv" if record is table else "a.txt"
    file = keep(each_portal, {name: record(*first)}) / name
    play(each_portal, [{A: B}, "apply", "ingest"])
    file.write_text(record(*by_hand))
    each_portal.run("ingest", "--force")
    play(each_portal, [later, "apply"])
    assert B in (written := file.read_text())
    assert "only a person" in each_portal.run("apply", "--undo", 1).stderr.lower()
    assert file.read_text() == written


def test_the_undo_of_a_failed_change_spares_the_link_that_made_it_needless(portal):
    file = keep(portal, {"a.csv": table(A, B)}) / "a.csv"
    relocate(portal, {A: B})
    (obstacle := file.with_name(".a.csv.linkhealth")).mkdir()
    portal.run("apply", exit_code=3)
    obstacle.rmdir()
    file.write_text(table(B))
    portal.run("apply", "--undo", 1)
    assert file.read_text() == table(B)


def test_a_crashed_swap_that_is_undone_and_harvested_is_swapped_back(each_portal):
    file = keep(each_portal, {"a.csv": table(A, B)}) / "a.csv"
    relocate(each_portal, {A: B, B: A})
    crashed_apply(each_portal)
    play(each_portal, [1, 2, "ingest", "apply"])
    assert file.read_text() == table(A, B)


def test_shifted_lines_do_not_pass_for_a_change(portal):
    file = keep(portal, {"a.csv": table(A, B)}) / "a.csv"
    relocate(portal, {B: A})
    file.write_text(table(C, A, B))
    portal.run("apply")
    assert [change.state for change in change_list(portal)] == ["manual"]


def test_a_replaced_decision_does_not_fall_on_the_link_that_takes_its_address(each_portal):
    file = keep(each_portal, {"a.csv": table(A, B)}) / "a.csv"
    play(each_portal, [{B: C + "2"}, {B: C, A: B}, "apply", "ingest", "apply"])
    assert file.read_text() == table(B, C)


def test_a_written_decision_does_not_revive_when_a_later_step_brings_its_address_back(each_portal):
    file = keep(each_portal, {"a.csv": table(A)}) / "a.csv"
    for url in B, A:
        file.write_text(table(url))
        each_portal.run("ingest")
        if url == B:
            play(each_portal, [{B: C}, "apply"])
    play(each_portal, [{A: B}, "apply", "ingest", "apply"])
    assert file.read_text() == table(B)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
@pytest.mark.parametrize("between", [[], ["apply", "ingest"]], ids=["one run", "two nights"])
def test_corrections_to_one_record_are_undone_one_by_one_in_any_order(portal, name, order, between):
    file = keep(portal, {name: FORMATS[name](A, B)}) / name
    play(portal, [{A: A + "2"}, *between, {B: B + "2"}, "apply", "ingest"])
    for step in order:
        assert "Applied 1 change." in portal.run("apply", "--undo", step).stderr
    assert file.read_text() == FORMATS[name](A, B)


@pytest.mark.parametrize(("name", "above"), [("a.json", []), ("list.txt", [C + "0"])])
def test_an_undo_allows_for_edits_to_other_links(portal, name, above):
    file = keep(portal, {name: FORMATS[name](C, A)}) / name
    play(portal, [{A: B}, "apply", "ingest"])
    file.write_text(FORMATS[name](*above, C + "1", B))
    play(portal, ["ingest", 1, "apply"])
    assert file.read_text() == FORMATS[name](*above, C + "1", A)


@pytest.mark.parametrize("by_hand", [(A + "2", B), (B, B)], ids=["moved", "copied"])
def test_an_undo_spares_a_link_that_a_person_gave_the_same_address(portal, by_hand):
    file = keep(portal, {"a.csv": table(A, C)}) / "a.csv"
    play(portal, [{A: B}, "apply", "ingest"])
    file.write_text(table(*by_hand))
    assert "For a person: 1." in portal.run("apply", "--undo", 1).stderr
    assert file.read_text() == table(*by_hand)


def test_a_list_that_a_crash_left_unwritten_is_still_rotated(portal):
    file = keep(portal, {"list.txt": (before := f"{A}\n{B}\n{C}\n")}) / "list.txt"
    relocate(portal, {A: B, B: C, C: A})
    crashed_apply(portal)
    file.write_text(before)
    portal.run("apply")
    assert file.read_text() == f"{B}\n{C}\n{A}\n"


def test_an_undo_follows_its_record_to_another_file(each_portal):
    file = keep(each_portal, {"a.json": package("a", A)}) / "a.json"
    play(each_portal, [{A: B}, "apply", "ingest", 1])
    file = file.rename(file.with_name("renamed.json"))
    each_portal.run("apply", exit_code=3)
    play(each_portal, ["ingest", "apply"])
    assert file.read_text() == package("a", A)


@pytest.mark.parametrize("first", [[], ["ingest"]])
def test_an_undo_ends_once_a_harvest_shows_a_third_address(portal, first):
    file = keep(portal, {"a.json": package("a", A)}) / "a.json"
    play(portal, [{A: B}, "apply", *first, 1])
    file.write_text(package("a", C))
    portal.run("apply", exit_code=3)
    portal.run("ingest")
    assert change_list(portal) == []


def test_an_undo_finds_a_link_whose_role_and_line_have_changed(portal):
    file = keep(portal, {"a.csv": table(A)}, roles={B: "documentation"}) / "a.csv"
    play(portal, [{A: B}, "apply", "ingest"])
    file.write_text(f"record,url\nnew,{C}\na,{B}\n")
    portal.run("apply", "--undo", 1)
    assert file.read_text() == f"record,url\nnew,{C}\na,{A}\n"

"""A repair is tried again, weekly and before it is applied."""

import random
from datetime import UTC, datetime

import pytest

from linkhealth.domain.urls import host_of
from linkhealth.services.repairs import recheck_repairs
from linkhealth.store.moves import add_move
from tests.support.moving import article, bucket_of, file, files, move_listed_files, offers, reorganise, tile
from tests.support.web import MISSING, Reply, redirect, static


def test_a_redirect_is_offered_only_while_it_works(web, portal):
    later = {"lost": MISSING, "gated": Reply(status=401), "busy": Reply(status=503)}
    routes = {f"/old/{name}.zip": redirect(f"/{name}.zip", 301) for name in later}
    urls = list(routes)
    routes.update({f"/{name}.zip": static() for name in later})
    origin = web.host(routes)
    portal.load([origin + path for path in urls])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/{name}.zip" for name in later]
    routes.update({f"/{name}.zip": reply for name, reply in later.items()})
    portal.crawl(1)
    assert offers(portal) == [None, None, f"{origin}/busy.zip"]


def test_a_repair_is_withdrawn_when_its_new_address_dies_but_not_when_its_old_one_does(web, portal):
    routes, moved = files("/{}.zip"), files("/{}.zip")
    old, new = web.host(routes), web.host(moved)
    reorganise(portal, routes, [old + path for path in routes], {path: redirect(new + path, 301) for path in routes})
    routes.clear()
    portal.crawl(3)
    assert portal.column("repair_url") == [new + path for path in moved]
    del moved["/Oak.zip"]
    with portal.context(3) as context:
        assert recheck_repairs(context, [1, 2]) == {2}
    moved["/Elm.zip"] = file("another")
    del moved["/Ash.zip"]
    portal.crawl(11)
    assert portal.column("repair_url") == [None, None, None, f"{new}/Fir.zip"]


def test_a_redirect_stays_verified_though_another_record_has_its_new_address(web, portal):
    routes = {"/old/dem.tif": tile("Oak"), "/new/dem.tif": tile("Oak")}
    origin = web.host(routes)
    reorganise(
        portal, routes, [origin + path for path in routes], routes | {"/old/dem.tif": redirect("/new/dem.tif", 301)}
    )
    del routes["/old/dem.tif"]
    portal.crawl(3)
    portal.crawl(11)
    assert portal.column("repair_url") == [f"{origin}/new/dem.tif", None]


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize("is_ours", [True, False])
def test_a_web_filter_that_begins_after_the_checks_withdraws_no_repair(web, portal, status, is_ours):
    routes, moved, others = files("/{}.zip"), files("/{}.zip"), {"/a.zip": static()}
    old, new, other = web.host(routes), web.host(moved), web.host(others)
    urls = [old + path for path in routes]
    reorganise(portal, routes, [*urls, f"{other}/a.zip"], {path: redirect(new + path, 301) for path in routes})
    routes.clear()
    portal.crawl(3)
    notice = Reply("<title>Web filter</title><p>Access is not allowed by policy.", status=status)
    moved.update(dict.fromkeys(moved, notice))
    if is_ours:
        others["/robots.txt"] = routes["/robots.txt"] = lambda seen: notice if web.seen_by(new) else MISSING
    with portal.context(4) as context:
        assert not recheck_repairs(context, [1, 2])
    web.log.clear()
    portal.crawl(11)
    assert sum(map(bool, portal.column("repair_url"))) == (4 if is_ours else 0)


def test_a_repair_of_a_file_of_unknown_size_is_not_applied_once_a_page_stands_in_its_place(web, portal):
    export = Reply([b"id,name\n", b"1,Oak\n" * 50_000], type="text/csv")
    routes, moved = {"/trees": export}, {"/trees": export}
    old, new = web.host(routes), web.host(moved)
    reorganise(portal, routes, [f"{old}/trees"], {"/trees": redirect(f"{new}/trees", 301)})
    with portal.context(3) as context:
        assert recheck_repairs(context, [1]) == {1}
        moved["/trees"] = article("Casino")
        assert not recheck_repairs(context, [1])


def test_a_curators_move_of_a_page_that_has_shown_other_things_is_still_verified_when_it_is_applied(web, portal):
    routes = {"/a/latest": article("Bulletin for March")}
    origin = web.host(routes)
    rows = [{"url": f"{origin}/a/latest", "role": "documentation"}]
    reorganise(portal, routes, rows, {"/a/latest": article("Bulletin for April")})
    routes.clear()
    routes["/b/march-latest"] = article("Bulletin for March")
    with portal.database() as database, database.write() as connection:
        add_move(connection, f"{origin}/a/", f"{origin}/b/march-", host_of(origin), "a curator", datetime.now(UTC))
    portal.crawl(3)
    portal.crawl(4)
    assert portal.column("repair_url") == [f"{origin}/b/march-latest"]
    with portal.context(4) as context:
        assert recheck_repairs(context, [1]) == {1}


@pytest.mark.parametrize("etag", ["", "0123456789abcdef" * 2])
def test_a_listed_files_repair_is_rechecked_by_its_checksum_before_it_is_applied(web, portal, etag):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    stored = {name: before[name] for name in ("7.bin", "8.bin")}

    def encrypted(seen):
        return Reply(stored[seen.path[5:]], type="application/octet-stream", headers={"ETag": etag} if etag else {})

    assert not move_listed_files(web, portal, listing, before, before, **{f"/new/{n}": encrypted for n in stored})
    stored["8.bin"] = stored["8.bin"][::-1]
    with portal.context(3) as context:
        assert recheck_repairs(context, [8, 9]) == {8}


def test_an_error_in_reading_a_listed_file_whole_does_not_withdraw_its_repair(web, portal):
    before = {f"{n}.bin": random.Random(n).randbytes(5000 + n) for n in range(20)}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    troubles = []

    def busy(seen):
        return troubles[0] if troubles and "range" not in seen.headers else static(before["7.bin"])(seen)

    assert not move_listed_files(web, portal, listing, before, before, **{"/new/7.bin": busy})
    troubles.append(Reply("Try again later.", status=500))
    with portal.context(3) as context:
        assert recheck_repairs(context, [8]) == {8}

"""A folder that gives way to its next edition has not moved, whatever the two are called."""

import os
import random
from hashlib import md5

import pytest

from linkhealth.domain.urls import host_of
from tests.support import file_servers
from tests.support.moving import bucket_of, index_of, move_listed_files, offers, reorganise, served, suggestions
from tests.support.web import MISSING, RESET, Reply, redirect, static

NAMES = [f"{letter}.bin" for letter in "abcdefghijklmnopqrstuv"]


def publish(folder, edition, size=50_000):
    folder.mkdir(parents=True)
    for name in NAMES:
        (folder / name).write_bytes(random.Random(name + edition).randbytes(size))


@pytest.mark.parametrize("server", [file_servers.apache, file_servers.nginx])
@pytest.mark.parametrize("fetched_is_corrected", [False, True])
@pytest.mark.parametrize("edition", ["spring", "autumn"])
def test_two_corrections_vouch_for_listed_files_unless_a_fetched_one_has_become_another(
    portal, tmp_path, server, fetched_is_corrected, edition
):
    publish(tmp_path / "root/spring", "spring")
    with server(tmp_path / "root") as root:
        portal.load([f"{root}spring/{name}" for name in NAMES])
        portal.run("crawl")
        by_evidence = [name for _, name in sorted(zip(portal.column("evidence"), NAMES, strict=True))]
        corrected = by_evidence[:2] if fetched_is_corrected else by_evidence[-2:]
        (tmp_path / "root/spring").rename(tmp_path / "removed")
        publish(tmp_path / "root/autumn", edition)
        portal.load([f"{root}{'autumn' if name in corrected else 'spring'}/{name}" for name in NAMES])
        for day in (1, 2, 3):
            portal.run("crawl", "--simulate-day", day)
    assert (sum(map(bool, offers(portal))), len(suggestions(portal))) == ((20, 0) if edition == "spring" else (0, 20))


def test_a_listed_files_size_ends_the_word_of_two_corrections(portal, tmp_path):
    publish(tmp_path / "root/spring", "spring")
    with file_servers.apache(tmp_path / "root") as root:
        portal.load([f"{root}spring/{name}" for name in NAMES])
        portal.run("crawl")
        unchanged, *others = [name for _, name in sorted(zip(portal.column("evidence"), NAMES, strict=True))]
        autumn = (tmp_path / "root/spring").rename(tmp_path / "root/autumn")
        for name in others:
            (autumn / name).write_bytes(b"\1" * (70_000 if name == others[-1] else 50_100))
        portal.load([f"{root}{'autumn' if name in others[:2] else 'spring'}/{name}" for name in NAMES])
        for day in (1, 2, 3):
            portal.run("crawl", "--simulate-day", day)
    assert list(filter(None, offers(portal))) == [f"{root}autumn/{unchanged}"]


def rounded_index(size):
    rows = "".join(f'<a href="{name}">{name}</a> 2021-03-04 13:05 {size}\n' for name in NAMES)
    return Reply(f"<title>Index of /spring</title><pre>{rows}</pre>")


@pytest.mark.parametrize(
    ("listed", "size", "is_verified"),
    [("49K", 49_700, True), ("49K", 52_000, False), ("5.2K", 5290, True), ("5.2K", 5500, False), ("5.0K", 5090, True)],
)
def test_a_rounded_size_contradicts_a_listed_files_own_redirect(web, portal, listed, size, is_verified):
    routes = served("/spring/", dict.fromkeys(NAMES, b"\1" * size)) | {"/spring/": rounded_index(listed)}
    origin = web.host(routes)
    portal.load([f"{origin}/spring/{name}" for name in NAMES])
    portal.run("crawl")
    n = portal.column("evidence").index("listed")
    routes[f"/spring/{NAMES[n]}"] = redirect(f"/autumn/{NAMES[n]}", 301)
    routes[f"/autumn/{NAMES[n]}"] = static(b"\2" * size)
    portal.crawl(1)
    assert bool(portal.column("repair_url")[n]) is is_verified


def test_a_stores_checksum_tells_a_fetched_file_from_one_with_its_size_and_start(web, portal):
    before = {name: random.Random(name).randbytes(9000) for name in NAMES}
    after = {name: body[:-2] + b"??" for name, body in before.items()}
    listing = {"/": bucket_of(before), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    assert move_listed_files(web, portal, listing, before, after) == NAMES


@pytest.mark.parametrize(
    ("headers", "is_checksum"),
    [
        ({"x-amz-request-id": "1"}, True),
        ({"x-amz-request-id": "1", "x-amz-server-side-encryption": "aws:kms"}, False),
        ({}, False),
    ],
)
def test_etags_that_differ_tell_files_apart_only_where_they_are_checksums(web, portal, headers, is_checksum):
    def stored(tag):
        etag = {"ETag": md5(tag).hexdigest()}
        return Reply(b"\1" * 9000, type="application/octet-stream", headers=headers | etag)

    routes = {"/Soil.bin": stored(b"old")}
    reorganise(portal, routes, [web.host(routes) + "/Soil.bin"], {"/soil.bin": stored(b"new")})
    assert (bool(offers(portal)[0]), len(suggestions(portal))) == (not is_checksum, is_checksum)


def leave_a_store(web, portal, before, after, serve):
    """Files that were fetched from a store's /old/ give way to those in /new/, which come without checksums."""
    routes = {
        f"/old/{name}": Reply(body, type="image/tiff", headers={"x-amz-request-id": "1", "ETag": md5(body).hexdigest()})
        for name, body in before.items()
    }
    origin = web.host(routes)
    new = {"/": Reply('<title>Index of /</title><pre><a href="new/">new/</a></pre>'), "/new/": index_of(after)}
    new |= {f"/new/{name}": serve(body) for name, body in after.items()}
    reorganise(portal, routes, [origin + path for path in routes], new)


def asked_for_new(web):
    return [seen for seen in web.log if seen.path.startswith("/new/") and seen.path.endswith(".bin")]


def test_a_checksum_that_belies_a_sample_keeps_files_too_large_to_read_from_being_verified(web, portal):
    sizes = {"a.bin": 5_000_001, "b.bin": 9000, "c.bin": 5_000_002}
    before, after = ({name: b"\1" * (size - 1) + end for name, size in sizes.items()} for end in (b"s", b"a"))
    leave_a_store(web, portal, before, after, static)
    assert not any(offers(portal))
    assert sum("another link" in evidence for _, evidence in suggestions(portal)) == 2
    portal.crawl(3)
    web.log.clear()
    portal.crawl(4)
    assert not any(offers(portal)) and not asked_for_new(web)


def test_a_repair_is_read_whole_again_only_once_its_date_has_changed(web, portal):
    contents = {name: random.Random(name).randbytes(9000) for name in NAMES[:2]}
    headers = {"Last-Modified": "Thu, 04 Mar 2021 13:05:00 GMT"}
    leave_a_store(web, portal, contents, contents, lambda body: Reply(body, type="image/tiff", headers=headers))
    for day, requests in ((10, 2), (20, 4)):
        web.log.clear()
        portal.crawl(day)
        assert all(offers(portal)) and len(asked_for_new(web)) == requests
        headers["Last-Modified"] = "Thu, 04 Mar 2100 13:05:00 GMT"


def test_a_file_that_was_replaced_after_its_last_listing_is_not_known_by_the_listed_checksum(web, portal):
    first = {name: random.Random(name).randbytes(9000) for name in NAMES}
    routes = served("/old/", first) | {"/": bucket_of(first)}
    routes["/old/"] = Reply(status=404, headers={"x-amz-request-id": "1"})
    origin = web.host(routes)
    portal.load([f"{origin}/old/{name}" for name in NAMES])
    portal.run("crawl")
    portal.configure(hosts=[{"pattern": host_of(origin), "listings": False}])
    headers = {"Last-Modified": "Thu, 04 Mar 2021 13:05:00 GMT"}
    second = Reply(first["a.bin"][:-2] + b"??", type="application/octet-stream", headers=headers)
    routes["/old/a.bin"] = second
    portal.crawl(1)
    routes["/old/a.bin"], routes["/new/a.bin"] = redirect("/new/a.bin", 301), second
    second.headers = {"x-amz-request-id": "1", "ETag": md5(second.body).hexdigest()}
    portal.crawl(2)
    assert offers(portal)[0] == f"{origin}/new/a.bin"


@pytest.mark.parametrize("trouble", [Reply(status=503), RESET])
def test_a_file_that_could_not_be_read_whole_is_not_verified_by_its_sample(web, portal, trouble):
    before, after = ({"a.bin": b"\1" * 9000 + end} for end in (b"s", b"a"))
    troubles = [trouble]

    def serve(body):
        return lambda seen: troubles[0] if troubles and "range" not in seen.headers else static(body)(seen)

    leave_a_store(web, portal, before, after, serve)
    assert not any(offers(portal))
    troubles.clear()
    portal.crawl(40)
    assert not any(offers(portal)) and "another checksum" in suggestions(portal)[0][1]


def test_a_repair_that_a_listed_checksum_has_verified_outlasts_its_next_try(web, portal):
    contents = {name: random.Random(name).randbytes(9000) for name in NAMES}
    listing = {"/": bucket_of(contents), "/old/": Reply(status=404, headers={"x-amz-request-id": "1"})}
    headers = {"Last-Modified": "Thu, 04 Mar 2021 13:05:00 GMT"}
    replies = {f"/new/{name}": Reply(body, type="image/tiff", headers=headers) for name, body in contents.items()}
    replies |= {f"/old/{name}": redirect(f"/new/{name}", 301) for name in NAMES[:3]}
    assert not move_listed_files(web, portal, listing, contents, contents, **replies)
    portal.crawl(10)
    assert all(offers(portal))


@pytest.mark.parametrize("last_answer", [MISSING, redirect("/autumn/z.bin", 301)])
def test_a_file_that_goes_later_ends_the_word_of_its_neighbours(web, portal, last_answer):
    routes = served("/autumn/", {name: name.encode() * 900 for name in [*NAMES[:4], "z.bin"]})
    routes |= {f"/spring/{name}": redirect(f"/autumn/{name}", 301) for name in NAMES[:2]}
    routes["/spring/z.bin"] = static(b"\1" * 9000)
    origin = web.host(routes)
    portal.load([f"{origin}/spring/{name}" for name in [*NAMES[:4], "z.bin"]])
    for day in (0, 1):
        portal.crawl(day)
    assert all(offers(portal)[:4])
    routes["/spring/z.bin"] = last_answer
    for day in (2, 3):
        portal.crawl(day)
    assert offers(portal) == [f"{origin}/autumn/{name}" for name in NAMES[:2]] + [None] * 3


@pytest.mark.parametrize("past", ["unknown", "listed", "fetched"])
def test_what_an_unverified_redirect_gave_verifies_no_repair(web, portal, past):
    old, new = ({name: random.Random(name + year).randbytes(900) for name in NAMES} for year in ("2023", "2024"))
    routes = served("/2023/", old) | {"/2023/": index_of(old)}
    origin = web.host(routes)
    portal.load([f"{origin}/2023/{name}" for name in NAMES])
    if past != "unknown":
        portal.run("crawl", *["--all"] * (past == "fetched"))
    routes.clear()
    routes |= served("/2024/", new) | {"/2024/": index_of(new)}
    routes["/"] = Reply('<title>Index of /</title><pre><a href="2024/">2024/</a></pre>')
    routes |= {f"/2023/{name}": redirect(f"/2024/{name}", 301) for name in NAMES}
    portal.crawl(1)
    assert not any(offers(portal))
    for name in NAMES:
        del routes[f"/2023/{name}"]
    for day in (2, 3):
        portal.crawl(day)
    assert not any(offers(portal)) and len(suggestions(portal)) == len(NAMES)


@pytest.mark.parametrize("is_redone", [False, True])
def test_tiles_that_all_start_alike_have_not_moved_if_their_dates_differ(portal, tmp_path, is_redone):
    (draft := tmp_path / "root/draft").mkdir(parents=True)
    for name in NAMES[:3]:
        (draft / name).write_bytes(b"\1" * 5000 + name.encode())
        os.utime(draft / name, (1.6e9, 1.6e9))
    with file_servers.nginx(tmp_path / "root") as root:
        portal.load([f"{root}draft/{name}" for name in NAMES[:3]])
        portal.crawl(0)
        final = draft.rename(tmp_path / "root/final")
        for name in NAMES[:3] if is_redone else ():
            (final / name).write_bytes(b"\1" * 5000 + name.upper().encode())
        for day in (1, 2):
            portal.crawl(day)
    assert (sum(map(bool, offers(portal))), len(suggestions(portal))) == ((0, 3) if is_redone else (3, 0))


@pytest.mark.parametrize("spelling", ["{}.csv", "{}/levels.csv"])
@pytest.mark.parametrize("has_moved", [False, True])
@pytest.mark.parametrize("linked_twins", [1, 5])
def test_a_file_is_not_repaired_with_another_that_has_the_same_bytes(web, portal, spelling, has_moved, linked_twins):
    contents = {spelling.format(name[0] + "x"): f"gauge,level\n{name},1\n".encode() for name in NAMES}
    twins = [spelling.format(name) for name in ("ash", "elm", "fir", "oak", "yew")]
    contents |= dict.fromkeys(twins, b"gauge,level\nnone,\n")
    linked = [name for name in contents if name not in twins[:-linked_twins]]

    def bucket(folder):
        listing = bucket_of(contents).body.replace("<Key>old/", f"<Key>{folder[1:]}")
        routes = served(folder, contents) | {"/": Reply(listing, type="application/xml")}
        folders = {f"/old/{name}".rpartition("/")[0] + "/" for name in linked} | {"/old/"}
        return routes | dict.fromkeys(folders, Reply(status=404, headers={"x-amz-request-id": "1"}))

    origin = web.host(routes := bucket("/old/"))
    portal.load([f"{origin}/old/{name}" for name in linked])
    portal.run("crawl")
    if not has_moved:
        del contents[twins[-1]]
    routes.clear()
    routes |= bucket("/new/" if has_moved else "/old/")
    for day in (1, 2):
        portal.crawl(day)
    assert offers(portal) == [f"{origin}/new/{name}" if has_moved else None for name in linked]

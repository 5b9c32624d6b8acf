"""A folder that gives way to its next edition has not moved, whatever the two are called."""

import random
from hashlib import md5

import pytest

from tests.support import file_servers
from tests.support.moving import bucket_of, move_listed_files, offers, reorganise, served, suggestions
from tests.support.web import Reply, redirect, static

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

"""A linked file that looks like a lost one is not its new address, whatever has become of its own link."""

import os
import random

import httpx
import pytest

from tests.support import file_servers
from tests.support.moving import offers, suggestions

EMPTY_TABLE = b"gauge,level\nnone,\n"


def grid(name):
    return b"II*\0" + bytes(5000) + random.Random(name).randbytes(999)


def publish(root, contents):
    for name, body in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(body)
        os.utime(root / name, (1.6e9, 1.6e9))


@pytest.fixture(params=["twins", "tiles"])
def site(request, portal, tmp_path):
    """The folder and the URL of a site with two such files, and their links, which have been checked."""
    name = "levels.csv" if request.param == "twins" else "dem.tif"
    paths = [f"old/{place}/{name}" for place in ("ash", "elm")]
    publish(root := tmp_path / "root", {path: EMPTY_TABLE if name == "levels.csv" else grid(path) for path in paths})
    with file_servers.nginx(root) as url:
        portal.load(links := [url + path for path in paths])
        portal.crawl(0)
        (root / paths[0]).unlink()
        yield root, *links


def test_a_neighbour_that_has_failed_for_a_day(portal, site):
    root, _, other = site
    (root / "old").rename(root.parent / "away")
    portal.crawl(1)
    (root.parent / "away").rename(root / "old")
    portal.crawl(2)
    assert offers(portal) == [None, None]
    assert [url for url, _ in suggestions(portal)] == [other]


def test_a_neighbour_that_has_moved_and_is_not_checked_with_it(portal, site):
    root, lost, other = site
    (root / "old").rename(root / "new")
    for day in (1, 2):
        portal.crawl(day)
    assert offers(portal) == [None, other.replace("/old/", "/new/")]
    portal.run("crawl", "--only", lost, "--simulate-day", 40)
    assert offers(portal)[0] is None


def test_a_neighbour_that_has_moved_and_been_corrected(portal, site):
    root, lost, other = site
    (root / "old").rename(root / "new")
    portal.crawl(1)
    portal.load([lost, moved := other.replace("/old/", "/new/")])
    for day in (2, 3):
        portal.crawl(day)
    assert not any(offers(portal))
    assert [url for url, _ in suggestions(portal)] == [moved]


@pytest.mark.parametrize("is_one_deleted", [False, True])
def test_a_file_that_moves_again_is_no_neighbour_of_its_former_self(each_portal, tmp_path, is_one_deleted):
    publish(root := tmp_path / "root", {"old/ash.tif": grid("ash"), "gone/elm.tif": grid("elm")})
    with file_servers.nginx(root) as url:
        for day, folder, following in [(0, "old", "new"), (3, "new", "newer")]:
            each_portal.load([f"{url}{folder}/ash.tif", f"{url}gone/elm.tif"])
            each_portal.crawl(day)
            (root / folder).rename(root / following)
            if is_one_deleted:
                (root / "gone/elm.tif").unlink(missing_ok=True)
            for later in (1, 2):
                each_portal.crawl(day + later)
            assert set(each_portal.column("repair_url")) == {f"{url}{following}/ash.tif", None}


def test_a_neighbour_of_which_only_a_rounded_size_is_known(portal, tmp_path):
    paths = ["north/k.tif", *(f"south/{name}.tif" for name in "abcdefghijklmnopqrst")]
    publish(root := tmp_path / "root", {path: grid(path) if "k" in path else os.urandom(6003) for path in paths})
    with file_servers.apache(root) as url:
        portal.load([url + path for path in paths])
        portal.run("crawl")
        assert portal.column("evidence")[paths.index("south/k.tif")] == "listed"
        (root / paths[0]).unlink()
        for day in (1, 2):
            portal.run("crawl", "--only", url + paths[0], "--simulate-day", day)
    assert not any(offers(portal))
    assert [found for found, _ in suggestions(portal)] == [f"{url}south/k.tif"]


@pytest.mark.parametrize("spelling", ["{}/dem.tif", "dem_{}_5/dem.tif"])
def test_a_minus_sign_tells_a_tile_from_its_mirror_image(portal, tmp_path, spelling):
    paths = ["tiles/" + spelling.format(column) for column in (-1, 1)]
    publish(root := tmp_path / "root", {path: grid(path) for path in paths})
    with file_servers.nginx(root) as url:
        portal.load([url + path for path in paths])
        portal.crawl(0)
        (root / paths[0]).unlink()
        for day in (1, 2):
            portal.crawl(day)
    assert not any(offers(portal))
    assert [found for found, _ in suggestions(portal)] == [url + paths[1]]


@pytest.mark.parametrize(("query", "name"), [("?v=3", "elm.csv"), ("", "elm_levels.csv")])
def test_a_twin_that_its_bucket_lists_otherwise_than_it_was_linked(portal, tmp_path, query, name):
    publish(root := tmp_path / "root", dict.fromkeys(["old/ash.csv", "old/elm.csv"], EMPTY_TABLE))
    with file_servers.s3(root) as url, httpx.Client(headers={"x-amz-acl": "public-read"}) as store:
        portal.load([f"{url}old/ash.csv{query}", f"{url}old/elm.csv{query}"])
        portal.crawl(0)
        for gone in ("ash.csv", "elm.csv"):
            store.delete(f"{url}old/{gone}")
        store.put(f"{url}old/{name}", content=EMPTY_TABLE)
        portal.load([f"{url}old/ash.csv{query}", f"{url}old/{name}{query}"])
        for day in (1, 2):
            portal.crawl(day)
    assert not any(offers(portal))
    assert [found for found, _ in suggestions(portal)] == [f"{url}old/{name}"]


def test_a_checksum_of_its_own_follows_a_listed_tile_to_another_name(portal, tmp_path):
    publish(root := tmp_path / "root", {f"old/{name}.tif": grid(name) for name in "abcdefghijklmnopqrst"})
    with file_servers.s3(root) as url, httpx.Client(headers={"x-amz-acl": "public-read"}) as store:
        portal.load([f"{url}old/{name}.tif" for name in "abcdefghijklmnopqrst"])
        portal.run("crawl")
        store.delete(f"{url}old/k.tif")
        store.put(f"{url}old/kew.tif", content=grid("k"))
        for day in (1, 2):
            portal.run("crawl", "--simulate-day", day)
    assert list(filter(None, offers(portal))) == [f"{url}old/kew.tif"]

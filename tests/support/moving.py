"""Sites that move their files, pages and layers, and the repairs that are then offered."""

import json
import random
from hashlib import md5

from sqlalchemy import select

from linkhealth.store.checks import repair_from
from linkhealth.store.schema import links, targets
from tests.support.desk import BEARER, visiting
from tests.support.web import Reply, static, zipped


def offers(portal):
    with portal.database() as database, database.read() as connection:
        rows = connection.execute(select(targets, links.c.url.label("written")).join(links).order_by(links.c.id))
        return [(repair := repair_from(row)) and repair.url(row.written) for row in rows]


NAMES = ["Oak", "Ash", "Elm", "Fir"]


def file(name):
    return static(zipped(random.Random(name).randbytes(6000 + len(name))))


def files(spelling, edition=""):
    return {spelling.format(name): file(name + edition) for name in NAMES}


def article(title, more=""):
    words = " ".join(f"word{n}" for n in random.Random(title).sample(range(999), 80))
    return Reply(f"<!doctype html><title>{title}</title><h1>{title}</h1><p>{words} {more}")


def reorganise(portal, routes, rows, after):
    """Check the links while they work, and then on two days after the site has changed."""
    portal.load(rows)
    portal.crawl(0)
    routes.clear()
    routes.update(after)
    portal.crawl(1)
    portal.crawl(2)


def suggestions(portal):
    with visiting(portal, headers=BEARER) as api:
        return [(one["url"], one["evidence"]) for one in api.get("/api/repairs/suggestions").json()["items"]]


def tile(name):
    """Tiles of one grid have one size, and a header that is longer than what a check reads."""
    return static(b"II*\0" + bytes(5000) + random.Random(name).randbytes(999), "image/tiff")


SERVICE = "/rest/services/county/MapServer"


def map_service(layers):
    """`layers` gives each id's name and its one field."""

    def described(document):
        return Reply(json.dumps(document), type="application/json")

    routes = {
        f"{SERVICE}/{n}": described({"name": name, "fields": [{"name": field}]}) for n, (name, field) in layers.items()
    }
    return routes | {SERVICE: described({"layers": [{"id": n, "name": name} for n, (name, _) in layers.items()]})}


def index_of(contents):
    rows = "".join(f'<a href="{name}">{name}</a> 04-Mar-2021 13:05 {len(body)}\n' for name, body in contents.items())
    return Reply(f"<html><title>Index of /</title><pre>{rows}</pre></html>")


def bucket_of(contents):
    rows = "".join(
        f"<Contents><Key>old/{name}</Key><Size>{len(body)}</Size><ETag>{md5(body).hexdigest()}</ETag></Contents>"
        for name, body in contents.items()
    )
    return Reply(f"<ListBucketResult>{rows}</ListBucketResult>", type="application/xml")


def served(folder, contents):
    return {folder + name: static(body) for name, body in contents.items()}


def move_listed_files(web, portal, listing, before, after, **replies):
    """Returns the names of the files that were only listed before their folder went, and yet have no repair."""
    routes = served("/old/", before) | listing
    origin = web.host(routes)
    portal.load([f"{origin}/old/{name}" for name in before])
    portal.run("crawl")
    assert portal.column("evidence").count("listed") == len(before) - 1
    routes.clear()
    routes.update(served("/new/", after) | {"/": Reply('<title>Index of /</title><pre><a href="new/">new/</a></pre>')})
    routes.update({"/new/": index_of(after)} | replies)
    portal.crawl(1)
    portal.crawl(2)
    return [name for name, repair in zip(before, portal.column("repair_url"), strict=True) if not repair]


ROADS, TREES = ("Roads", "lanes"), ("Trees", "oak")


def republish(portal, routes, layers, days):
    routes.clear()
    routes.update(map_service(layers))
    for day in days:
        portal.crawl(day)

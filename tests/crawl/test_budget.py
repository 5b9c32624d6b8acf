"""`max_checks` bounds the requests that are no link's check, too."""

from linkhealth.domain.urls import host_of
from linkhealth.store.moves import add_move
from tests.support.moving import offers
from tests.support.shelf import Shelf, folder
from tests.support.web import MISSING, static, zipped


def requests(web):
    return [seen for seen in web.log if seen.path != "/robots.txt"]


def test_listings_count_towards_max_checks_and_leave_half_for_checks(web, portal):
    shelf = Shelf(web, [path for n in range(12) for path in folder(f"set{n}", 20)], lists=True)
    portal.load(shelf.urls)
    portal.configure(crawl={"max_checks": 8})
    shelf.night(portal, 1)
    assert len(requests(web)) <= 8
    assert portal.column("health").count("healthy") >= 4


def test_the_search_for_repairs_stops_at_max_checks_and_goes_on_another_night(web, portal):
    files = {f"/old/{n}.zip": static(zipped(b"table %d" % n)) for n in range(12)}
    routes = {"/robots.txt": MISSING, **files}
    origin = web.host(routes)
    portal.load([origin + path for path in files])
    portal.crawl(0)
    for path in files:
        routes[path.replace("old", "new")] = routes.pop(path)
    portal.crawl(1)
    with portal.context(1) as context, context.database.write() as connection:
        add_move(connection, f"{origin}/old/", f"{origin}/new/", host_of(origin), "curator", context.clock())
    portal.configure(crawl={"max_checks": 17})
    for day in range(2, 7):
        web.log.clear()
        portal.crawl(day)
        assert len([seen for seen in requests(web) if seen.path not in files]) <= 17 - 12
    assert all(offers(portal))

import ssl
from datetime import UTC, datetime

import trustme
from sqlalchemy import select

from linkhealth.store.checks import repair_from
from linkhealth.store.moves import add_move
from linkhealth.store.schema import links, targets
from tests.support.web import MISSING, Reply, redirect, static


def offers(portal):
    with portal.database() as database, database.read() as connection:
        rows = connection.execute(select(targets, links.c.url.label("written")).join(links).order_by(links.c.id))
        return [(repair := repair_from(row)) and repair.url(row.written) for row in rows]


def test_only_repairs_that_work_are_offered_and_only_once_a_failure_has_lasted(web, portal):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.7.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(portal.folder / "ca.pem")
    secure = web.url("/a.zip", static(), tls=context)
    origin = web.host({"/get": lambda seen: static() if "b" in seen.query else MISSING})
    portal.configure(crawl={"ca_bundle": "ca.pem"})
    urls = [
        secure.replace("https", "http"),
        f"{origin}/get?a=1&amp;b=2",
        f"{origin}/get?a&amp;b=2&token=x",
        f"{origin}/lost",
    ]
    portal.load(urls)
    portal.crawl(0)
    assert offers(portal) == [None] * 4
    portal.crawl(1)
    assert offers(portal) == [secure, f"{origin}/get?a=1&b=2", None, None]
    web.log.clear()
    portal.crawl(2)
    assert offers(portal)[0] == secure
    assert not any("b" in seen.query for seen in web.log)


def test_a_missing_scheme(web, portal, names):
    port = web.host({"/a.zip": static()}).rpartition(":")[2]
    names["files.example"] = ["127.7.0.1"]
    portal.load([f"files.example:{port}/a.zip"])
    portal.crawl(0)
    assert portal.column("reason") == ["unsupported_scheme"]
    assert offers(portal) == [f"http://files.example:{port}/a.zip"]


def test_a_moved_site_is_verified_link_by_link(web, each_portal):
    portal, old, new = each_portal, web.host(), web.host({"/data/a.zip": static()})
    portal.load([f"{old}/files/a.zip", f"{old}/files/b.zip"])
    portal.crawl(0)
    with portal.database() as database, database.write() as connection:
        add_move(connection, f"{old}/files/", f"{new}/data/", "127.7.0.1", "a curator", datetime.now(UTC))
    portal.run("crawl")
    assert offers(portal) == [f"{new}/data/a.zip", None]


def test_a_redirect_to_a_signed_address_is_not_offered(web, portal):
    queries = ["v=2", "__token__=exp=1799000000~hmac=9f86", "code=Zm9vYmFyU0VDUkVU==", "x=9f86d081884c7d65"]
    moved = {f"/{n}.zip": redirect(f"/new.zip?{query}", 301) for n, query in enumerate(queries)}
    origin = web.host({**moved, "/new.zip": static()})
    portal.load([origin + path for path in moved])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/new.zip?v=2", None, None, None]


def test_a_redirect_is_offered_only_while_it_works(web, portal):
    later = {"lost": MISSING, "gated": Reply(status=401), "busy": Reply(status=503)}
    routes = {f"/old/{name}.zip": redirect(f"/{name}.zip", 301) for name in later}
    origin = web.host(routes, static())
    portal.load([origin + path for path in routes])
    portal.crawl(0)
    assert offers(portal) == [f"{origin}/{name}.zip" for name in later]
    routes.update({f"/{name}.zip": reply for name, reply in later.items()})
    portal.crawl(1)
    assert offers(portal) == [None, None, f"{origin}/busy.zip"]

"""A blank sample proves nothing, but is worth a notice from a layer that gave data before."""

from sqlalchemy import select

from linkhealth.store.notices import notices_of_targets
from linkhealth.store.schema import targets
from tests.support.mapproxy import mapproxy
from tests.support.mapserver import MapServer
from tests.support.qgis import qgis_server

NOTHING = '{"type": "FeatureCollection", "features": []}'


def load(portal, *layers):
    portal.configure(crawl={"timeout": 60})
    portal.load([{"url": url, "role": "service", "protocol": kind, "layer": name} for url, kind, name in layers])


def blank_on(portal, day):
    portal.crawl(day)
    assert set(portal.column("health")) == {"healthy"}
    assert set(portal.column("evidence")) == {"fetched"}
    with portal.database() as database, database.read() as connection:
        ids = connection.scalars(select(targets.c.id).order_by(targets.c.id)).all()
        notices = notices_of_targets(connection, ids)
    return ["blank_sample" in notices[target_id] for target_id in ids]


def test_mapserver_and_mapproxy_in_front_of_it(web, portal, tmp_path):
    server = MapServer(web, tmp_path, {"buoys": 'CLASS TEXT "x" LABEL SIZE 9 COLOR 0 0 0 END END', "bare": ""})
    (tmp_path / "mapserver/bare.geojson").write_text(NOTHING)
    with mapproxy(tmp_path / "proxy", {"buoys": server.url}) as proxy:
        load(
            portal,
            *[(server.url, kind, "buoys") for kind in ("wms", "wfs")],
            (proxy, "wms", "buoys"),
            (server.url, "wms", "bare"),
        )
        assert blank_on(portal, 1) == [False] * 4
        (tmp_path / "mapserver/buoys.geojson").write_text(NOTHING)
        assert blank_on(portal, 2) == [
            True,
            True,
            False,
            False,
        ]  # the proxy's extent is the world, whose middle is bare
        server.restore("buoys")
        assert blank_on(portal, 3) == [False] * 4


def test_qgis_server(portal, tmp_path):
    with qgis_server(tmp_path / "qgis", ["buoys"], ["depth"]) as url:
        load(portal, (url, "wfs", "buoys"), (url, "wcs", "depth"))
        assert blank_on(portal, 1) == [False, False]
        (tmp_path / "qgis/buoys.geojson").write_text(NOTHING)
        assert blank_on(portal, 2) == [True, False]

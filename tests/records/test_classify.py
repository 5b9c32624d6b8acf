import json

import pytest

from linkhealth.domain.enums import Role
from linkhealth.records.classify import typed_link, typed_record
from linkhealth.records.raw import RawLink, RawRecord
from tests.records.samples import WMS, iso, online, read, types

H = "https://host.example"


def links_in(text, strip_params=()):
    return typed_record(RawRecord("key", links=[RawLink(text, "here")]), strip_params).links


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (f"{H}/a.zip", "download http"),
        (f"{H}/dataset/roads-wms", "download http"),
        (f"{H}/wps/portal/sos", "download http"),
        (f"{H}/export.csv?layers=5", "download http"),
        (f"{H}/x?SERVICE=WMS&REQUEST=GetMap&LAYERS=a%3Ab,c", "service wms a:b,c"),
        (f"{H}/x?request=GetFeature&typeNames=a:b&outputFormat=csv", "download wfs a:b"),
        (f"{H}/x?service=WCS&amp;request=GetCoverage&amp;coverageId=a__b", "download wcs a__b"),
        (f"{H}/x?service=WMS&layers={{layer}}", "service wms"),
        (f"{H}/x?service=CSW&request=GetRecordById&id=1", "documentation csw"),
        (f"{H}/geoserver/topo/wfs", "service wfs"),
        (f"{H}/cgi-bin/mapserv?map=/srv/a.map", "service wms"),
        (f"{H}/wmts/1.0.0/WMTSCapabilities.xml", "service wmts"),
        (f"{H}/arcgis/services/A/MapServer/WMSServer", "service wms"),
        (f"{H}/arcgis/rest/services/A/MapServer/3", "service arcgis 3"),
        (f"{H}/arcgis/rest/services/A/FeatureServer/0/query?where=1", "download arcgis 0"),
        (f"{H}/arcgis/rest/services/A/MapServer/info/thumbnail", "download http"),
        (f"{H}/viewer?url={H}/wms?service=WMS&request=GetCapabilities", "download http"),
        (f"{H}/viewer?url={H}/arcgis/rest/services/A/MapServer", "download http"),
        (f"{H}/collections/lakes/items?f=json", "service ogcapi lakes"),
        (f"{H}/collections/maps", "download http"),
        (f"{H}/tiles/{{z}}/{{x}}/{{y}}.png", "service tiles"),
        (f"{H}/atom/roads.xml", "service atom"),
        ("FTP://host.example/pub/", "download ftp"),
        ("http:/host.example/a", "download http"),
        ("https://host.example:port/a", "download http"),
        ("http//host.example", "download http"),
        ("www.host.example/a", "download http"),
        ("s3://bucket/wms?service=WMS", "download other"),
        (r"\\server\share\roads.shp", "download other"),
        ("httpd logs are kept on site", "download other"),
    ],
)
def test_a_lone_url_is_typed_by_its_shape(url, expected):
    link = typed_link(url)
    assert " ".join(filter(None, (link.role, link.protocol, link.layer))) == expected
    assert (link.url, link.role_declared, link.protocol_declared, link.layer_declared) == (url, False, False, False)


def test_a_curators_declarations_overrule_the_url():
    link = typed_link(f"{H}/ows?service=WMS&layers=a", Role.DOWNLOAD, "WFS", "Layer 1")
    assert (link.role, link.protocol, link.layer) == ("download", "wfs", "Layer 1")
    assert link.role_declared and link.protocol_declared and link.layer_declared
    assert typed_link(f"{H}/ows?service=WMS", protocol="http").protocol == "http"
    assert typed_link(f"{H}/a.zip", protocol="other").protocol == "http"


def test_a_map_that_is_a_thumbnail_is_asked_of_its_service():
    link = typed_link(f"{H}/ows?service=WMS&request=GetMap&layers=a", Role.THUMBNAIL)
    assert (link.role, link.protocol, link.layer) == ("thumbnail", "wms", "a")


@pytest.mark.parametrize(
    ("url", "protocol", "function", "expected"),
    [
        (WMS, "OGC:WMTS-1.0.0-http-get-tile", "information", "service wmts"),
        (WMS, "OGC Web Feature Service", "download", "service wfs"),
        (WMS, "OGC:API features", "", "service ogcapi"),
        (WMS, "INSPIRE Atom", "", "service atom"),
        (f"{H}/x?service=WFS&request=GetFeature", "WWW:DOWNLOAD-1.0-http--download", "", "download wfs"),
        (f"{H}/all.zip", "OGC:WFS", "", "download http"),
        (f"{H}/roads.gml", "INSPIRE Atom", "", "download http"),
        (f"{H}/A/MapServer/WMSServer", "ESRI:REST", "", "service wms"),
        (f"{H}/help/wms", "", "information", "documentation http"),
        (f"{H}/get", "WWW:DOWNLOAD", "", "download http"),
        (f"{H}/about", "WWW:LINK-1.0-http--link", "", "documentation http"),
        (f"{H}/a.gpkg", "WWW:LINK-1.0-http--link", "", "download http"),
        (f"{H}/report.pdf", "", "", "documentation http"),
    ],
)
def test_what_a_record_declares_comes_first_unless_the_url_cannot_be_that(url, protocol, function, expected):
    [link] = read(iso(resources=[online(url, protocol, "", function)]))[0].links
    assert f"{link.role} {link.protocol}" == expected


@pytest.mark.parametrize("name", ["topo:roads", "roads", "ROADS", "Roads_2020", "RoadLink", "0", "TN.RoadLink", "a,b"])
def test_a_service_links_name_is_its_layer(name):
    assert types(read(iso(resources=[online(WMS, "OGC:WMS", name)]))[0])[WMS][2] == name


@pytest.mark.parametrize(
    "name",
    [
        "Main roads",
        "Roads",
        "Gewässer",
        "Land-use",
        "道路地図",
        "WMS",
        "OGC:WMS",
        "WMS-Dienst",
        "GetCapabilities",
        WMS,
        "OGC:WMS-1.3.0-http-get-map",
        "1:25000",
    ],
)
def test_a_title_is_never_taken_for_a_layer(name):
    assert types(read(iso(resources=[online(WMS, "OGC:WMS", name)]))[0])[WMS] == ("service", "wms", None)


@pytest.mark.parametrize(
    ("field", "urls"),
    [
        (f" <URL:{H}/a> ", [f"{H}/a"]),
        (f"URL:{H}/a", [f"{H}/a"]),
        (f"See the site ({H}/a), or {H}/b_(c).", [f"{H}/a", f"{H}/b_(c)"]),
        (f"{H}/a\n{H}/b", [f"{H}/a", f"{H}/b"]),
        (f"{H}/a;{H}/b", [f"{H}/a", f"{H}/b"]),
        (f"{H}/a?also={H}/b,{H}/c", [f"{H}/a?also={H}/b,{H}/c"]),
        (f"{H}/my file.zip", [f"{H}/my file.zip"]),
        (f"{H}/folded/\n    name.zip", [f"{H}/folded/name.zip"]),
        ("on request", ["on request"]),
        ("  ", []),
    ],
)
def test_urls_are_unwrapped_but_never_repaired(field, urls):
    assert [link.url for link in links_in(field)] == urls


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ("/a?UTM_source=x&sig=a%2Fb+c&&flag&utm_id#utm_x=1", "/a?sig=a%2Fb+c&&flag#utm_x=1"),
        ("/a?utm_source=x", "/a"),
        ("/a?", "/a?"),
        ("/utm_a?b=utm_c", "/utm_a?b=utm_c"),
    ],
)
def test_stripping_parameters_leaves_every_other_byte(given, left):
    assert links_in(H + given, ["utm_*"])[0].url == H + left


def test_nothing_that_a_database_would_refuse_gets_through():
    bad = "a\0b\ud800c" + "x" * 5000
    link = RawLink(f"{H}/\0\udc00", bad, protocol="wms", layer=bad, name=bad, format=bad, custodian=bad)
    record = typed_record(RawRecord(bad, bad, [link], bad, bad, f"{H}/{bad}"))
    assert "\\x00" not in repr(record) and "\\ud" not in repr(record)
    assert max(map(len, (record.key, record.title, record.publisher, record.links[0].name))) <= 1000
    assert typed_record(RawRecord("a\0")).key != typed_record(RawRecord("a")).key


def test_a_url_too_long_to_keep_is_never_fetched():
    [link] = links_in(f"{H}/{'x' * 20_000}")
    assert (link.protocol, len(link.url)) == ("other", 1000)


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"name": "a", "resources": [{"url": f"{H}/about", "format": "HTML"}]}, ("documentation", "http", None)),
        ({"name": "a", "resources": [{"url": f"{H}/download.html"}]}, ("download", "http", None)),
        ({"name": "a", "resources": [{"url": f"{H}/wms#sea:reefs", "format": "WMS"}]}, ("service", "wms", "sea:reefs")),
        (
            {"id": "a", "assets": {"view": {"href": f"{H}/a.png", "type": "image/png", "roles": ["overview"]}}},
            ("thumbnail", "http", None),
        ),
        (
            {"type": "Feature", "links": [{"rel": "item", "type": "application/geo+json", "href": f"{H}/a.geojson"}]},
            ("download", "http", None),
        ),
        ({"title": "A", "landingPage": {"title": "Home", "accessURL": H}}, ("documentation", "http", None)),
        (
            {"id": "a", "type": "Feature", "links": [], "linkTemplates": [{"uriTemplate": H + "/{z}/{x}/{y}.png"}]},
            ("service", "tiles", None),
        ),
    ],
)
def test_the_habits_of_portals(document, expected):
    [record] = read(json.dumps(document))
    assert [(link.role, link.protocol, link.layer) for link in record.links] == [expected]


@pytest.mark.parametrize(("name", "in_doubt"), [("2020", True), ("WMS:Floods", True), ("3", False), ("a:B_c", False)])
def test_a_name_that_may_be_a_title_is_marked_so(name, in_doubt):
    [link] = read(iso(resources=[online(WMS, "OGC:WMS", name)]))[0].links
    assert (link.layer, link.layer_may_be_title) == (name, in_doubt)


def test_a_services_record_says_what_its_bare_addresses_are():
    operation = (
        f"<containsOperations><Op><connectPoint>{online(f'{H}/roads?')}</connectPoint></Op></containsOperations>"
    )
    resources = [online(f"{H}/{path}") for path in ("roads", "mapserv?map=a", "help.html")]
    [record] = read(iso(resources=resources, identification=f"<serviceType><N>OGC:WFS</N></serviceType>{operation}"))
    assert [link.protocol for link in record.links] == ["wfs", "wfs", "wfs", "http"]


def test_a_data_service_is_of_the_kind_that_its_description_asks_for():
    service = {"@type": "DataService", "endpointURL": f"{H}/ows", "endpointDescription": f"{H}/ows?service=WFS"}
    assert types(read(service)[0])[f"{H}/ows"] == ("service", "wfs", None)


def test_a_landing_page_does_not_take_the_format_of_the_download_beside_it():
    distribution = {"downloadURL": WMS, "accessURL": f"{H}/roads", "format": "WFS"}
    [record] = read({"title": "Roads", "landingPage": f"{H}/roads", "distribution": [distribution]})
    assert [link.protocol for link in record.links] == ["wfs", "http", "http"]

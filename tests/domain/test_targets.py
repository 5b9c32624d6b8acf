import pytest

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.masking import mask
from linkhealth.domain.repairs import Repair, RepairKind, is_lasting, respellings
from linkhealth.domain.targets import target_of
from linkhealth.domain.urls import matches_host, url_matcher


def test_exports_maps_and_service_links_of_one_layer_share_a_target():
    urls = [
        "https://maps.example/ows?map=/a%20b.map",
        "https://maps.example/ows?SERVICE=WFS&map=/a%20b.map&Request=GetFeature&typeName=x&outputFormat=csv",
        "https://maps.example/ows?map=/a%20b.map&amp;service=WFS&amp;request=GetCapabilities#top",
    ]
    [target] = {target_of(url, role, Protocol.WFS, "x") for url, role in zip(urls, Role, strict=False)}
    assert target.url == urls[0]


def test_a_url_is_one_target_for_each_thing_expected_of_it():
    keys = {role: target_of(f"https://a.example/x#{role}", role, Protocol.HTTP, None).key for role in Role}
    assert keys[Role.DOWNLOAD] == keys[Role.SERVICE] != keys[Role.DOCUMENTATION] == keys[Role.PUBLISHER]
    assert len(set(keys.values())) == 3


@pytest.mark.parametrize(
    ("protocol", "url", "probed", "layer"),
    [
        ("arcgis", "/rest/services/MapServer/Tides/FeatureServer/3/query?where=1=1&token=k", None, "3"),
        ("arcgis", "/rest/services/Tides/MapServer/export?bbox=1,2,3,4", "/rest/services/Tides/MapServer", None),
        ("ogcapi", "/api/collections/buoys/items?limit=100000&f=csv", "/api/collections/buoys", None),
        ("wmts", "/wmts/1.0.0/WMTSCapabilities.xml", "/wmts", None),
    ],
)
def test_no_target_runs_what_its_link_spells_out(protocol, url, probed, layer):
    target = target_of(f"https://a.example{url}", Role.DOWNLOAD, Protocol(protocol), None)
    probed = probed or "/rest/services/MapServer/Tides/FeatureServer?token=k"
    assert (target.url, target.layer) == (f"https://a.example{probed}", layer)


@pytest.mark.parametrize(
    "url",
    [
        "https://user:SECRET@a.example/x",
        "ftp://user:SE@CRET@a.example/x",
        "https://a.example/x?a=1&api_key=SECRET&b=2",
        "https://a.example/x?user_key=SE'CRET",
        "https://user:SE#CRET@a.example/x",
        "https://a.example/x?X-Amz-Signature=SECRET",
        "https://a.example/x;jsessionid=SECRET?a=1",
        "https://a.example/x?a=1&amp;token=SECRET",
        "https://a.example/go?to=https%3A%2F%2Fb.example%2F%3Ftoken%3DSECRET",
    ],
)
def test_secrets_are_masked_and_never_offered(url):
    assert "CRET" not in mask(f"see '{url}' now")
    assert "a.example" in mask(url)
    assert not is_lasting(url)


def test_ordinary_urls_are_left_alone():
    url = "https://a.example:8443/by/@office?keyword=tide&design=2&mail=a@b.example"
    assert mask(url) == url


def test_patterns():
    assert matches_host("*.a.example", "a.example") and matches_host("*.a.example", "x.y.a.example")
    assert not matches_host("*.a.example", "ba.example") and not matches_host("a.example", "x.a.example")
    assert url_matcher(["/old/*.zip?v=[1]"]).match("https://a.example/OLD/x.zip?v=[1]")
    assert not url_matcher(["x.zip?v"]).match("https://a.example/x.zip-v")
    assert not url_matcher([]).match("")


def test_a_repair_fits_each_spelling_of_a_link():
    repair = Repair(RepairKind.WORKSPACE, "old:x", "new:x")
    assert (
        repair.url("https://a.example/ows?typeName=old%3Ax&a=old:xy") == "https://a.example/ows?typeName=new:x&a=old:xy"
    )
    assert [r.url("www.a.example") for r in respellings("www.a.example")] == [
        "https://www.a.example",
        "http://www.a.example",
    ]
    assert not list(respellings("survey.zip"))

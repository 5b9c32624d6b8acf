import itertools
import subprocess
import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkhealth.net.errors import CheckError
from linkhealth.probes.ogc_document import ServiceDocument
from tests.support.checking import SERVICE_KINDS, capabilities, exception, page, said, service, verdict_on, xml
from tests.support.pycsw import iso_record
from tests.support.web import Reply, redirect

LAYERS = ["sea:buoys", "sea:reefs", "wrecks"]
WMS = "wms 1.3.0"
WHOLE = capabilities(WMS, LAYERS)


def judged(url, layer=None, protocol="wms", **options):
    return said(url, "service", protocol, layer, **options)


@pytest.mark.parametrize("kind", [kind for kind in SERVICE_KINDS if not kind.startswith("csw")])
def test_every_service_is_checked_down_to_the_layer(web, kind):
    url, protocol = web.url("/ows", service(kind, LAYERS)), kind.split()[0]
    assert [judged(url, layer, protocol) for layer in (None, "sea:reefs", "dashed")] == ["ok", "ok", "layer_missing"]


def test_a_catalogue_has_no_layers(web):
    assert judged(web.url("/csw", service("csw 2.0.2")), "csw:Record", "csw") == "ok"


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("buoys", "ok"),
        ("sea__buoys", "ok"),
        ("sea:wrecks", "ok"),
        ("Title of  wrecks", "ok"),
        ("wrecks, sea:buoys", "ok"),
        ("draft", "ok"),
        ("land:buoys", "layer_missing"),
        ("wrecks,mines", "layer_missing"),
    ],
)
def test_the_ways_to_name_a_layer(web, layer, expected):
    assert judged(web.url("/ows", service(WMS, LAYERS, unlisted=["draft"])), layer) == expected


def test_a_layer_in_another_workspace_is_offered_as_a_repair(web):
    verdict = verdict_on(web.url("/ows", service(WMS, LAYERS)), "service", "wms", "land:buoys")
    assert verdict.repair.layer("land:buoys") == "sea:buoys"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (exception("NoApplicableCode"), "layer_error"),
        (exception("OperationProcessingFailed", status=400), "layer_error"),
        (exception("", 'password authentication failed for user "gis"'), "layer_error"),
        (
            xml("<FeatureCollection><ows:ExceptionReport><ows:Exception exceptionCode='NoApplicableCode'/>"),
            "layer_error",
        ),
        (exception("", "Unable to open roads.shp: Permission denied"), "layer_error"),
        (exception("OperationProcessingFailed", status=403), "layer_error"),
        (exception("", "Permission denied"), "ok"),
        (exception("", "Ungültiger Wert für BBOX"), "ok"),
        (exception("InvalidCRS"), "ok"),
        (exception("NoApplicableCode", "Invalid width for this cache"), "ok"),
        (exception("NoApplicableCode", "Cannot access the layer as anonymous"), "ok"),
        (exception("NoApplicableCode", "java.io.IOException: Timeout waiting for idle object"), "ok"),
        (Reply("<h1>Error</h1>Timeout waiting for idle object", 500), "ok"),
        (exception("NoApplicableCode", "java.io.IOException: Cannot do natural order without a primary key"), "ok"),
        (exception("", 'HTTP Error "http://a.example/forbidden?bbox=1,2,3,4&width=32": 500'), "layer_error"),
        (Reply(status=403), "ok"),
        (Reply(status=503), "ok"),
    ],
)
def test_only_an_exception_that_blames_the_server_condemns_a_listed_layer(web, answer, expected):
    url = web.url("/ows", service("wfs 2.0.0", LAYERS, samples={"wrecks": answer}))
    assert judged(url, "wrecks", "wfs") == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Reply("\n  " + xml(WHOLE).body), "ok"),
        (Reply(xml(WHOLE).body.replace("UTF-8", "UTF-16").encode("utf-16")), "ok"),
        (xml(capabilities(WMS, LAYERS, "<inspire:Extra href='?a=1&b=2'/>")), "ok"),
        (xml(capabilities(WMS, LAYERS, "<Title>Salt & sand</Title>")), "ok"),
        (Reply(xml(WHOLE).body.replace("UTF-8", "utf-16")), "ok"),
        (xml(capabilities(WMS, LAYERS, "<Title>&#55357;&#56832;</Title>")), "bad_response"),
        (xml(WHOLE[:-30]), "service_error"),
        (xml(WHOLE[: WHOLE.index("<Style>")] + "<p>Fatal</p></div></body></html>"), "service_error"),
        (xml(capabilities("wfs 2.0.0")), "service_error"),
        (page("It works"), "service_error"),
        (Reply(), "service_error"),
        (exception("NoApplicableCode", status=404), "service_error"),
        (exception("NoApplicableCode", "Authentication required"), "needs_login"),
        (exception("NoApplicableCode", status=503), "unavailable"),
        (exception("NoApplicableCode", "Timeout waiting for idle object"), "unavailable"),
        (Reply("<h1>Error</h1>Timeout waiting for idle object", 500), "unavailable"),
        (Reply(status=404), "not_found"),
        (xml("<WMS_Capabilities>" + "<Layer>" * 5000), "too_large"),
        (xml(f"<WMS_Capabilities><!--{'x' * 12_000_000}--></WMS_Capabilities>"), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_counts_as_capabilities(web, answer, expected):
    assert judged(web.url("/ows", answer)) == expected


def test_entities_reach_no_file_and_no_host(web, tmp_path):
    (tmp_path / "name").write_text("wrecks")
    other = web.host()
    doctype = f'<!DOCTYPE x SYSTEM "{other}/a.dtd" [<!ENTITY name SYSTEM "{(tmp_path / "name").as_uri()}">]>'
    assert judged(web.url("/wmts", xml(doctype + capabilities("wmts 1.0.0", ["&name;"]))), "wrecks", "wmts") != "ok"
    assert not web.seen_by(other)


def test_own_parameters_stay_and_ogc_ones_are_replaced(web):
    origin = web.host({"/ows": service(WMS, LAYERS)})
    assert judged(f"{origin}/ows?MAP=/a%2Fb.map&id=4&Request=GetMap&WIDTH=9000&LAYERS=wrecks", "wrecks") == "ok"
    listing, drawing = web.seen_by(origin)
    assert listing.target == "/ows?MAP=/a%2Fb.map&id=4&service=WMS&request=GetCapabilities"
    assert (drawing.query["map"], drawing.query["width"]) == ("/a/b.map", "32")


def test_other_ways_of_asking_are_tried_in_order(web):
    origin = web.host({"/wmts/1.0.0/WMTSCapabilities.xml": xml(capabilities("wmts 1.0.0"))})
    assert judged(f"{origin}/wmts?REQUEST=GetCapabilities", protocol="wmts") == "ok"
    assert [seen.target for seen in web.seen_by(origin)] == [
        "/wmts?REQUEST=GetCapabilities",
        "/wmts?service=WMTS&request=GetCapabilities",
        "/wmts?service=WMTS&request=GetCapabilities&version=1.0.0",
        "/wmts/1.0.0/WMTSCapabilities.xml",
    ]


def test_an_advertised_address_is_noted_and_never_visited(web):
    inside = web.host(private=True)
    get = f'<Get><OnlineResource xmlns:x="http://www.w3.org/1999/xlink" x:href="{inside}/ows"/></Get>'
    verdict = verdict_on(web.url("/ows", xml(capabilities(WMS, LAYERS, get))), "service", "wms", "wrecks")
    assert inside in str(verdict.notes[0])
    assert not web.seen_by(inside, robots=True)


def test_an_endpoint_that_has_moved_is_a_repair_for_its_exports_too(web):
    origin = web.host({"/old": lambda seen: redirect(seen.target.replace("old", "new"), 301), "/new": service(WMS)})
    repair = verdict_on(f"{origin}/old", "service", "wms").repair
    assert repair.url(f"{origin}/old?request=GetMap") == f"{origin}/new?request=GetMap"


def test_slow_capabilities_get_ten_times_the_timeout_and_no_more(web):
    def slowly(count):
        pieces = [[b"<WMS_Capabilities>"], itertools.repeat(b"<a/>" * 500, count), [b"</WMS_Capabilities>"]]
        return web.url("/ows", Reply(itertools.chain(*pieces), type="text/xml", pause=0.03))

    assert judged(slowly(20), timeout=0.4) == "ok"
    assert judged(slowly(10_000), timeout=0.4) == "too_large"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory as Linux gives it")
@pytest.mark.parametrize(("megabytes", "expected"), [(100, "ok:"), (400, "unverifiable (too_large)")])
def test_memory_stays_flat_on_huge_capabilities(web, portal, megabytes, expected):
    million = f"<Layer><Name>other</Name><Abstract>{'a' * 9_950}</Abstract></Layer>".encode() * 100
    pieces = [b"<Capabilities>", *[million] * megabytes, b"<Layer><Name>last</Name></Layer></Capabilities>"]
    packed = zlib.compressobj(1, wbits=31)
    body = b"".join([*map(packed.compress, pieces), packed.flush()])
    url = web.url("/wmts", Reply(body, type="text/xml", headers={"Content-Encoding": "gzip"}))
    peak = (
        "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))"
    )
    command = [
        sys.executable,
        "-c",
        f"{peak}; import linkhealth.__main__",
        "check",
        url,
        "--protocol=wmts",
        "--layer=last",
    ]
    output = subprocess.run(command, cwd=portal.folder, capture_output=True, text=True, check=True).stdout
    assert output.startswith(expected)
    assert int(output.split()[-1]) < 110_000  # kB


def read(text):
    document = ServiceDocument(LAYERS)
    document.write(text)
    return document


def test_a_document_is_whole_only_with_its_last_byte():
    text = WHOLE.encode().rstrip()
    assert [end for end in range(len(text) + 1) if read(text[:end]).is_whole()] == [len(text)]


@given(st.data())
def test_damage_loses_no_earlier_layer_and_never_crashes_the_reader(data):
    text = WHOLE.encode()
    at = data.draw(st.integers(0, len(text)))
    damaged = text[:at] + data.draw(st.binary(max_size=6)) + text[at + data.draw(st.integers(0, 30)) :]
    try:
        document = read(damaged)
        document.is_whole()
    except CheckError as error:
        assert error.reason in ("service_error", "bad_response")
    else:
        intact = [layer.name for layer in read(text[:at]).layers]
        assert [layer.name for layer in document.layers][: len(intact)] == intact


def test_twenty_layers_are_sampled_a_run_and_an_error_stays_until_a_good_sample(web, each_portal):
    portal, names = each_portal, [f"sheet{n:02}" for n in range(45)]
    samples = {"sheet00": exception("NoApplicableCode")}
    url = web.url("/ows", service(WMS, names, samples=samples))
    portal.load([{"url": url, "role": "service", "protocol": "wms", "layer": name} for name in names])

    def sampled_on(day, readings=1):
        web.log.clear()
        portal.crawl(day)
        assert sum(seen.query.get("request") == "GetCapabilities" for seen in web.log) == readings
        return {seen.query["layers"] for seen in web.log if "layers" in seen.query}

    assert sampled_on(1, readings=2) == set(names[:20])  # a new error is checked again
    samples["sheet00"] = exception("InvalidCRS")
    assert "sheet00" in sampled_on(2)
    assert portal.column("reason")[0] == "layer_error"
    samples.clear()
    assert "sheet00" in sampled_on(3)
    assert set(portal.column("health")) == {"healthy"}


def test_a_server_that_insists_on_an_old_version(web):
    refusal = exception("VersionNegotiationFailed", status=400)
    url = web.url("/ows", lambda seen: service("wfs 1.0.0") if seen.query.get("version") == "1.0.0" else refusal)
    assert judged(url, protocol="wfs") == "ok"


def test_a_name_that_may_be_a_title_is_missing_only_if_it_was_once_a_layer(web, portal):
    layers = ["DEPTH"]
    url = web.url("/ows", service(WMS, layers))
    names = ["ViewService", "Sea-Floor-2024", "DEPTH", "old_wrecks"]
    (portal.folder / "a.xml").write_text(iso_record("a", links=[(url, "OGC:WMS", name) for name in names]))
    portal.run("ingest", portal.folder / "a.xml")
    portal.crawl(0)
    assert portal.column("reason") == [None, None, None, "layer_missing"]
    layers.clear()
    portal.crawl(1)
    assert portal.column("reason") == [None, None, "layer_missing", "layer_missing"]


def test_a_link_with_more_layers_than_samples_leaves_the_others_their_turn(web, portal):
    many = [f"l{n}" for n in range(25)]
    url = web.url("/ows", service(WMS, [*many, "lost"], samples={"lost": exception("NoApplicableCode")}))
    portal.load([{"url": url, "protocol": "wms", "layer": layer} for layer in (",".join(many), "lost")])
    for day in range(2):
        portal.crawl(day)
    assert portal.column("reason") == [None, "layer_error"]


def test_one_workspaces_capabilities_do_not_answer_for_the_others(web, portal):
    whole, part = service(WMS, LAYERS), service(WMS, ["wrecks"], unlisted=LAYERS)
    url = web.url("/ows", lambda seen: (part if "namespace" in seen.query else whole)(seen))
    portal.load([f"{url}?service=WMS&request=GetCapabilities&namespace=old", f"{url}?service=WMS&layers=sea:reefs"])
    portal.crawl(0)
    assert portal.column("reason") == [None, None]
    assert not any("namespace" in seen.query for seen in web.log)

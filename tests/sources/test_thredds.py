import pytest

from linkhealth.records.classify import typed_record
from tests.records.samples import types
from tests.support.web import Reply

SERVICES = """<service name="all" serviceType="Compound" base="">
  <service name="dap" serviceType="OpenDAP" base="/thredds/dodsC/"/>
  <service name="file" serviceType="HTTPServer" base="/thredds/fileServer/"/>
  <service name="map" serviceType="WMS" base="/thredds/wms/"/>
  <service name="subset" serviceType="NetcdfSubset" base="/thredds/ncss/"/></service>"""


def catalogue(body):
    spaces = (
        'xmlns="http://www.unidata.ucar.edu/namespaces/thredds/InvCatalog/v1.0" xmlns:x="http://www.w3.org/1999/xlink"'
    )
    return Reply(f"<catalog {spaces}>{SERVICES}{body}</catalog>", type="application/xml")


ROUTES = {
    "/thredds/catalog.html": Reply("<h1>Catalog</h1>"),
    "/thredds/catalog.xml": catalogue(
        '<dataset name="Tides" ID="tides"><access serviceName="file" urlPath="tides.nc"/></dataset>'
        '<catalogRef x:href="sea/catalog.xml"/>'
    ),
    "/thredds/sea/catalog.xml": catalogue(
        '<dataset name="Sea"><metadata inherited="true"><serviceName>all</serviceName>'
        '<publisher><name>Coast Office</name></publisher></metadata><dataset name="May" urlPath="sea/may 1.nc"/>'
        '<catalogRef x:href="../catalog.xml"/></dataset>'
    ),
}


@pytest.mark.parametrize("start", ["catalog.xml", "catalog.html"])
def test_a_dataset_has_a_link_for_each_service_that_it_names_or_inherits(run_harvest, web, start):
    root = f"{web.host(ROUTES)}/thredds"
    harvested = run_harvest(f"{root}/{start}")
    assert harvested.whole == ["sea/may 1.nc", "tides"]
    tides, may = map(typed_record, harvested.records)
    assert (list(types(tides)), may.publisher) == ([f"{root}/fileServer/tides.nc"], "Coast Office")
    assert types(may) == {
        f"{root}/dodsC/sea/may%201.nc": ("service", "http", None),
        f"{root}/fileServer/sea/may%201.nc": ("download", "http", None),
        f"{root}/wms/sea/may%201.nc": ("service", "wms", None),
    }


@pytest.mark.parametrize("answer", [Reply(status=404), Reply("<h1>Sorry</h1>")])
def test_a_catalogue_below_that_cannot_be_read_is_named(run_harvest, web, answer):
    harvested = run_harvest(web.host(ROUTES | {"/thredds/sea/catalog.xml": answer}) + "/thredds/catalog.xml")
    assert (harvested.keys, "sea/catalog.xml" in harvested.problem) == (["tides"], True)


def test_a_catalogue_that_is_not_sent_the_credentials_does_not_pass_for_the_whole(run_harvest, web):
    moved = Reply(status=302, headers={"Location": web.host(ROUTES) + "/thredds/sea/catalog.xml"})
    root = web.host(ROUTES | {"/thredds/sea/catalog.xml": moved})
    assert "not sent its credentials" in run_harvest(f"{root}/thredds/catalog.xml", token="0123456789").problem


def files(*names, service="file"):
    return "".join(f'<dataset name="{name}" urlPath="{name}.nc" serviceName="{service}"/>' for name in names)


@pytest.fixture
def ingest(portal, web):
    """Ingest a server whose top catalogue refers to another server's, and to one of its own with this content."""
    below = []
    references = '<catalogRef x:href="days.xml"/><catalogRef x:href="https://other.example/thredds/catalog.xml"/>'
    top = catalogue(files(*range(50)) + references)
    host = web.host({"/thredds/catalog.xml": top, "/thredds/days.xml": lambda seen: catalogue(below[-1])})

    def run(content, exit_code=0):
        below.append(content)
        return portal.run("ingest", f"{host}/thredds/catalog.xml", exit_code=exit_code).stderr

    return run


def test_a_catalogue_below_that_is_emptied_withdraws_nothing(ingest):
    ingest("")
    ingest(files("may", "june"))
    assert "days.xml: it lists no datasets; the 2 records" in ingest("", exit_code=3)


def test_a_rolling_archive_turns_over_without_force(ingest):
    ingest(files(*range(100, 124)))
    assert "24 new, 0 changed, 24 withdrawn" in ingest(files(*range(200, 224)))


def test_a_catalogue_with_no_service_that_is_checked_is_named(ingest):
    assert "days.xml: its datasets have no service that is checked" in ingest(files("may", service="subset"))

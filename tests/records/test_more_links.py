"""Links that stand in a format's less usual places, and what records say of rights and updates."""

import json

import pytest

from linkhealth.records.frequencies import update_days
from tests.records.samples import DATACITE_XML, GMD, HOME, PAGE, PUBLISHER, TITLE, WMS, ZIP, iso, read

DOI = "https://doi.org/10.5555/Weirs%231"
ARCGIS = f"""<Esri><DataProperties><itemLocation><linkage>file://c/weirs.gdb</linkage></itemLocation></DataProperties></Esri>
    <dataIdInfo><idCitation><resTitle>{TITLE}</resTitle></idCitation><idPoC><rpOrgName>{PUBLISHER}</rpOrgName>
    <rpCntInfo><cntOnlineRes><linkage>{HOME}</linkage></cntOnlineRes></rpCntInfo></idPoC></dataIdInfo>
    <distInfo><distTranOps><onLineSrc><linkage>{PAGE}</linkage><orFunct><OnFunctCd value="002"/></orFunct></onLineSrc>
    </distTranOps></distInfo>"""
FGDC = f"<idinfo><citation><citeinfo><onlink>{ZIP}</onlink></citeinfo></citation></idinfo>"
DATACITE = {
    "doi": "10.5555/Weirs#1",
    "titles": [{"title": TITLE}],
    "publisher": {"name": PUBLISHER},
    "contentUrl": [ZIP],
}


def roles(document):
    [record] = read(document)
    return {link.url: link.role for link in record.links}


@pytest.mark.parametrize(
    ("document", "links"),
    [
        (f"<metadata>{ARCGIS}</metadata>", {HOME: "publisher", PAGE: "documentation"}),
        (f"<metadata>{FGDC}{ARCGIS}</metadata>", {HOME: "publisher", PAGE: "documentation", ZIP: "download"}),
        (DATACITE_XML, {DOI: "documentation", ZIP: "download"}),
        ({"data": [{"attributes": DATACITE}]}, {DOI: "documentation", ZIP: "download"}),
    ],
)
def test_arcgis_and_datacite_records_are_read(document, links):
    assert (roles(document), read(document)[0].title, read(document)[0].publisher) == (links, TITLE, PUBLISHER)


def test_an_iso_records_uri_and_extension_documents_are_documentation():
    online = (
        "<metadataExtensionInfo><CI_OnlineResource><linkage>{}</linkage></CI_OnlineResource></metadataExtensionInfo>"
    )
    body = f"<dataSetURI>{DOI}</dataSetURI>{online.format(PAGE)}{online.format(HOME + 'profile.xsd')}"
    assert roles(f"<MD_Metadata {GMD}>{body}</MD_Metadata>") == {DOI: "documentation", PAGE: "documentation"}


def test_a_dcat_object_gives_its_address_rather_than_its_id():
    page, dictionary = {"@id": f"{HOME}id/1", "accessURL": PAGE}, {"@id": HOME, "title": "Fields"}
    assert list(roles({"title": TITLE, "landingPage": page, "describedBy": dictionary})) == [PAGE, HOME]


def test_a_ckan_resource_may_have_several_addresses():
    resource = {"url": f"{PAGE}.html", "download_url": ZIP, "access_services": json.dumps([{"endpoint_url": [WMS]}])}
    assert roles({"id": "a", "resources": [resource]}) == {
        f"{PAGE}.html": "documentation",
        ZIP: "download",
        WMS: "service",
    }


@pytest.mark.parametrize(("assets", "role"), [({}, "download"), ({"data": {"href": ZIP}}, "documentation")])
def test_a_stac_link_called_access_is_the_download_where_there_is_no_other(assets, role):
    links = [{"rel": "via", "title": "Access", "href": PAGE}, {"rel": "via", "title": "Documentation", "href": HOME}]
    found = roles({"stac_version": "1.0.0", "id": "a", "assets": assets, "links": links})
    assert (found[PAGE], found[HOME]) == (role, "documentation")


@pytest.mark.parametrize(
    ("path", "name", "role"),
    [
        ("viewer/?layers=weirs", "", "documentation"),
        ("apps/webappviewer/index.html?id=1", "", "documentation"),
        ("m/7", "Map viewer", "documentation"),
        ("iso?id=7&view=getDataView&f=1", "Original ISO metadata", "documentation"),
        ("srv/eng/catalog.search#/metadata/7", "", "documentation"),
        ("viewer/weirs.zip", "Viewer data", "download"),
        ("reviewer/7", "Peer reviewer", "download"),
    ],
)
def test_viewers_and_views_of_the_record_are_not_downloads(path, name, role):
    assert roles({"id": "a", "resources": [{"url": HOME + path, "name": name}]}) == {HOME + path: role}


@pytest.mark.parametrize("character", ["\v", "&#x1B;", "&#2;"])
@pytest.mark.parametrize("copies", [1, 300])
def test_a_control_character_in_xml_is_read_as_a_space(character, copies):
    sound = f"<all>{iso() * copies}</all>"
    assert read(sound.replace("of the", f"of{character}the")) == read(sound)


@pytest.mark.parametrize(
    "document",
    [
        f"""<MD_Metadata {GMD}><identificationInfo><I>
        <resourceMaintenance><M><maintenanceAndUpdateFrequency><C codeListValue="weekly"/>
        </maintenanceAndUpdateFrequency></M></resourceMaintenance><resourceConstraints><L>
        <accessConstraints><C codeListValue="otherRestrictions"/>
        </accessConstraints><otherConstraints><S>restricted</S></otherConstraints></L></resourceConstraints>
        </I></identificationInfo></MD_Metadata>""",
        "<metadata><idinfo><accconst>restricted</accconst><status><update>Weekly</update></status></idinfo></metadata>",
        {"title": TITLE, "accessLevel": "restricted", "accrualPeriodicity": "R/P1W"},
        {"id": "a", "resources": [], "access_rights": "restricted", "frequency": "http://lists.example/WEEKLY"},
    ],
)
def test_a_record_keeps_its_rights_and_update_frequency(document):
    assert [(record.rights, record.update_days) for record in read(document)] == [("restricted", 7)]


@pytest.mark.parametrize(
    ("said", "days"), [("R/PT1H", 1), ("R/P0.5M", 15), ("Annually", 366), ("asNeeded", None), ("P", None)]
)
def test_a_frequency_is_counted_in_days(said, days):
    assert update_days(said) == days

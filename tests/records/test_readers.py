import json

import pytest

from linkhealth.records.classify import typed_record
from linkhealth.records.parsing import local_name, parse_xml
from linkhealth.records.readers import records_in_json, records_in_xml
from linkhealth.records.readers.rdf import read_rdf_page
from tests.records import samples
from tests.records.samples import DC, FORMATS, HOME, PAGE, PICTURE, RDF, WMS, ZIP, iso, online, read, types


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_dataset(name):
    text = FORMATS[name]
    [record] = read(text)
    expected = {
        ZIP: ("download", "http", None),
        WMS: ("service", "wms", "ouse:weirs" if "ouse:weirs" in text else None),
        PAGE: ("documentation", "http", None),
    }
    expected |= {PICTURE: ("thumbnail", "http", None)} if PICTURE in text else {}
    expected |= {HOME: ("publisher", "http", None)} if HOME in text else {}
    assert types(record) == expected
    assert len(record.links) == len(expected)
    assert all(link.place and link.locator for link in record.links)
    assert (record.title, record.publisher) == (samples.TITLE, samples.PUBLISHER)
    assert record.key == (f"sample#{samples.TITLE}" if name == "fgdc" else "weirs")
    assert record.contact == (samples.MAIL if samples.MAIL in text else None)
    if name not in ("iso19139", "dublin-core", "fgdc"):
        assert record.landing_page == PAGE


def test_a_link_keeps_its_place():
    places = {link.url: link.place for link in read(samples.ISO_19139)[0].links}
    assert places[ZIP] == "distributionInfo/transferOptions/onLine"
    assert places[HOME] == "identificationInfo/pointOfContact/contactInfo/onlineResource"


def test_an_iso_locator_leads_to_the_link_wherever_the_record_stands():
    root = parse_xml(samples.ISO_19139.encode())
    for element in root.iter():
        element.tag = local_name(element)
    _, record = read(f"<dump>{iso('other')}{samples.ISO_19139}</dump>")
    assert len(record.links) > 3
    for link in record.links:
        assert root.xpath(f"normalize-space({link.locator})") == link.url


@pytest.mark.parametrize("document", [samples.STAC, samples.OGC_RECORD])
def test_a_json_locator_points_at_the_object_that_holds_the_link(document):
    document = document | {"links": [None, *document["links"]]}
    [record] = read(json.dumps(document))
    assert len(record.links) > 2
    for link in record.links:
        found = document
        for step in link.locator.split("/")[1:]:
            found = found[int(step) if isinstance(found, list) else step]
        assert (link.raw_url or link.url) in found.values()


def test_a_ckan_link_is_located_by_its_resource_id_and_a_row_by_its_line():
    package = {"id": "weirs", "resources": [{"id": "r-1", "url": ZIP}, {"url": PAGE}]}
    assert [link.locator for link in read(json.dumps(package))[0].links] == ["r-1", "/resources/1"]
    for text in (f"url\n{ZIP}\n\n{PAGE}\n", f"# Weirs\n{ZIP}\n\n{PAGE}\n"):
        assert [record.links[0].locator for record in read(text)] == ["line 2", "line 4"]


@pytest.mark.parametrize(
    ("written", "url", "raw_url"),
    [
        (ZIP, ZIP, None),
        (f"<URL:{ZIP}>", ZIP, None),
        (f"{ZIP}?utm_source=mail", ZIP, f"{ZIP}?utm_source=mail"),
        ("https://files.example/\n  weirs.zip", ZIP, "https://files.example/\n  weirs.zip"),
        ("/weirs.zip", ZIP, "/weirs.zip"),
    ],
)
def test_a_link_keeps_its_spelling_if_that_is_not_its_url(written, url, raw_url):
    [raw] = records_in_json({"id": "weirs", "resources": [{"url": written}]}, "https://files.example/")
    [link] = typed_record(raw, ["utm_*"]).links
    assert (link.url, link.raw_url) == (url, raw_url)


def test_a_national_profile_is_known_by_its_iso_type():
    text = iso().replace("<MD_Metadata", '<Fiche gco:isoType="gmd:MD_Metadata"').replace("/MD_Metadata", "/Fiche")
    assert read(text) == read(iso())


def test_a_service_record_says_what_its_bare_endpoint_is():
    operation = f"""<serviceType><gco:LocalName>view</gco:LocalName></serviceType>
      <containsOperations><SV_OperationMetadata>
        <operationName><gco:CharacterString>GetMap</gco:CharacterString></operationName>
        <connectPoint>{online(WMS, name="main_url")}</connectPoint>
      </SV_OperationMetadata></containsOperations>"""
    assert types(read(iso(resources=[], identification=operation))[0]) == {WMS: ("service", "wms", None)}


def test_a_csw_response_may_mix_formats():
    results = "".join([iso("a"), samples.DUBLIN_CORE, samples.RDF_XML.replace(">weirs<", ">b<")])
    records = read(f"<GetRecordsResponse><SearchResults>{results}</SearchResults></GetRecordsResponse>")
    assert [record.key for record in records] == ["a", "weirs", "b"]


def test_oai_pmh_names_its_records_and_leaves_out_deleted_ones():
    [record] = read(f"""<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" {DC}><ListRecords>
      <record><header status="deleted"><identifier>oai:1</identifier></header></record>
      <record><header><identifier>oai:2</identifier></header>
        <metadata><dc><dc:title>Weirs</dc:title><dc:identifier>{ZIP}</dc:identifier></dc></metadata></record>
    </ListRecords></OAI-PMH>""")
    assert (record.key, list(types(record))) == ("oai:2", [ZIP])


@pytest.mark.parametrize(
    ("frame", "item"),
    [
        ("<dump><page>{}</page></dump>", iso("@")),
        ("<dump>{}</dump>", samples.FGDC.partition(">")[2].replace("weirs.zip", "@.zip")),
        (
            f"<rdf:RDF {RDF}><dcat:Catalog>{{}}</dcat:Catalog></rdf:RDF>",
            """<dcat:dataset><dcat:Dataset><dct:identifier>@</dct:identifier>
            <dcat:distribution rdf:parseType="Resource"><dcat:downloadURL rdf:resource="https://files.example/@.zip"/>
            </dcat:distribution></dcat:Dataset></dcat:dataset>""",
        ),
        (
            f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" {DC}>{{}}</rdf:RDF>',
            f"""<rdf:Description><dc:description>{"long " * 200}</dc:description><dc:title>@</dc:title>
            <dct:references>https://files.example/@.zip</dct:references></rdf:Description>""",
        ),
    ],
    ids=["iso", "fgdc", "dcat", "dublin-core"],
)
def test_a_dump_of_many_chunks_loses_no_record(frame, item):
    names = [f"n{n}" for n in range(900_000 // len(item))]
    records = read(frame.format("".join(item.replace("@", name) for name in names)))
    assert [record.links[0].url for record in records] == [f"https://files.example/{name}.zip" for name in names]
    assert len({record.key for record in records}) == len(names)


def test_json_lines_may_mix_formats():
    lines = [json.dumps(record) for record in (samples.CKAN, samples.STAC, samples.DATA_JSON["dataset"][0])]
    assert [record.title for record in read("\n\n".join(lines))] == [samples.TITLE] * 3


def test_stac_items_of_different_collections_may_share_an_id():
    assert [record.key for record in read([samples.STAC | {"collection": name} for name in "ab"])] == [
        "a/weirs",
        "b/weirs",
    ]


def test_relative_links_are_resolved_against_where_the_record_was_found():
    [record] = records_in_json(samples.STAC, "https://mirror.example/stac/item.json")
    assert record.links[0].url == "https://mirror.example/stac/weirs.zip"


def test_a_record_with_no_identifier_keeps_its_key_when_a_link_is_mended():
    assert read(samples.FGDC)[0].key == read(samples.FGDC.replace("weirs.zip", "weirs-2.zip"))[0].key
    assert read(samples.FGDC, "a.xml")[0].key != read(samples.FGDC, "b.xml")[0].key


def test_a_harvested_record_with_no_identifier_is_keyed_whatever_page_it_is_on():
    def key(url, before=""):
        return next(records_in_xml(parse_xml(f"<page>{before}{iso('', [online(url)])}</page>".encode())[-1])).key

    assert key(ZIP) == key(ZIP, before=iso("other")) != key(PAGE)


def test_a_dataset_may_have_its_own_address_for_an_identifier():
    address = "https://portal.example/id/1"
    assert read(samples.RDF_XML.replace(">weirs<", f">{address}<"))[0].key == address


def test_an_rdf_page_gives_its_records_and_its_next_page():
    paging = """@prefix hydra: <http://www.w3.org/ns/hydra/core#> .
        <?page=1> hydra:next <?page=2> ; hydra:totalItems 7 ."""
    page = read_rdf_page((samples.TURTLE + paging).encode(), "https://portal.example/catalog.ttl")
    assert [record.key for record in page.records] == ["weirs"]
    assert (page.next_url, page.total) == ("https://portal.example/catalog.ttl?page=2", 7)


@pytest.mark.parametrize("next_page", [None, "https://portal.example/catalog.ttl?page=2"])
def test_the_next_dataset_of_a_series_is_not_the_next_page(next_page):
    series = """@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> .
        <levels/2020> a dcat:Dataset ; dct:identifier "levels-2020" ; dcat:next <levels/2021> ."""
    paging = f"<?page=1> <http://www.w3.org/ns/hydra/core#next> <{next_page}> ." if next_page else ""
    assert read_rdf_page((series + paging).encode(), "https://portal.example/catalog.ttl").next_url == next_page


def test_a_service_that_every_dataset_describes_again_does_not_grow_with_them():
    def longest_links(datasets):
        service = {"@id": "urn:wms", "endpointURL": WMS, "conformsTo": {"title": "OGC:WMS"}}
        listed = [{"identifier": f"set-{n}", "distribution": {"accessService": service}} for n in range(datasets)]
        records = read_rdf_page(json.dumps({"dataset": listed}).encode()).records
        assert [[link.url for link in record.links] for record in records] == [[WMS]] * datasets
        return max(len(repr(record.links)) for record in records)

    assert longest_links(400) == longest_links(100)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_xml_is_read_in_the_encoding_that_it_declares(encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>'
    assert read((declaration + iso("écluse")).encode(encoding))[0].key == "écluse"

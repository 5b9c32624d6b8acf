"""Small records in each format, and ways to read them."""

import json
from io import BytesIO

from linkhealth.records.classify import typed_record
from linkhealth.records.readers import read_records

GMD = 'xmlns="http://www.isotc211.org/2005/gmd" xmlns:gco="http://www.isotc211.org/2005/gco"'
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dct="http://purl.org/dc/terms/"'
RDF = f"""xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dcat="http://www.w3.org/ns/dcat#" {DC}
    xmlns:foaf="http://xmlns.com/foaf/0.1/" xmlns:vcard="http://www.w3.org/2006/vcard/ns#" """

# Every sample describes the same dataset.
ZIP, WMS = "https://files.example/weirs.zip", "https://maps.example/service"
PAGE, HOME, PICTURE = "https://portal.example/weirs", "https://rivers.example/", "https://files.example/weirs.png"
TITLE, PUBLISHER, MAIL = "Weirs of the Ouse", "River Trust", "data@rivers.example"


def read(document, name="sample"):
    if not isinstance(document, str | bytes):
        document = json.dumps(document, indent=1)
    data = document.encode() if isinstance(document, str) else document
    return [typed_record(raw) for raw in read_records(BytesIO(data), name)]


def types(record):
    return {link.url: (link.role, link.protocol, link.layer) for link in record.links}


def _text(name, value):
    return f"<{name}><gco:CharacterString>{value}</gco:CharacterString></{name}>" if value else ""


def online(url, protocol="", name="", function=""):
    code = f'<function><CI_OnLineFunctionCode codeListValue="{function}"/></function>' if function else ""
    fields = f"<linkage><URL>{url.replace('&', '&amp;')}</URL></linkage>{_text('protocol', protocol)}"
    return f"<CI_OnlineResource>{fields}{_text('name', name)}{code}</CI_OnlineResource>"


def iso(key="weirs", resources=None, identification=""):
    resources = [online(f"https://files.example/{key}.zip")] if resources is None else resources
    return f"""<MD_Metadata {GMD}>{_text("fileIdentifier", key)}
      <identificationInfo><MD_DataIdentification>
        <citation><CI_Citation>{_text("title", TITLE)}</CI_Citation></citation>{identification}
      </MD_DataIdentification></identificationInfo>
      <distributionInfo><MD_Distribution><transferOptions><MD_DigitalTransferOptions>
        {"".join(f"<onLine>{resource}</onLine>" for resource in resources)}
      </MD_DigitalTransferOptions></transferOptions></MD_Distribution></distributionInfo>
    </MD_Metadata>"""


ISO_19139 = iso(
    resources=[online(ZIP, function="download"), online(WMS, "OGC:WMS", "ouse:weirs"), online(PAGE, "WWW:LINK")],
    identification=f"""
      <pointOfContact><CI_ResponsibleParty>{_text("organisationName", PUBLISHER)}<contactInfo><CI_Contact>
        <address><CI_Address>{_text("electronicMailAddress", MAIL)}</CI_Address></address>
        <onlineResource>{online(HOME)}</onlineResource>
      </CI_Contact></contactInfo></CI_ResponsibleParty></pointOfContact>
      <graphicOverview><MD_BrowseGraphic>{_text("fileName", PICTURE)}</MD_BrowseGraphic></graphicOverview>
      <descriptiveKeywords><MD_Keywords><thesaurusName><CI_Citation>
        <onlineResource>{online("https://words.example/")}</onlineResource>
      </CI_Citation></thesaurusName></MD_Keywords></descriptiveKeywords>""",
)

ISO_19115_3 = f"""<MD_Metadata xmlns="http://standards.iso.org/iso/19115/-3/mdb/2.0"
    xmlns:gco="http://standards.iso.org/iso/19115/-3/gco/1.0">
  <metadataIdentifier><MD_Identifier>{_text("code", "weirs")}</MD_Identifier></metadataIdentifier>
  <contact><CI_Responsibility><party><CI_Organisation>{_text("name", PUBLISHER)}<contactInfo><CI_Contact>
    <address><CI_Address>{_text("electronicMailAddress", MAIL)}</CI_Address></address>
    <onlineResource><CI_OnlineResource>{_text("linkage", HOME)}</CI_OnlineResource></onlineResource>
  </CI_Contact></contactInfo></CI_Organisation></party></CI_Responsibility></contact>
  <metadataLinkage><CI_OnlineResource>{_text("linkage", PAGE)}</CI_OnlineResource></metadataLinkage>
  <identificationInfo><MD_DataIdentification>
    <citation><CI_Citation>{_text("title", TITLE)}</CI_Citation></citation>
    <graphicOverview><MD_BrowseGraphic>{_text("fileName", "weirs.png")}
      <linkage><CI_OnlineResource>{_text("linkage", PICTURE)}</CI_OnlineResource></linkage>
    </MD_BrowseGraphic></graphicOverview>
  </MD_DataIdentification></identificationInfo>
  <distributionInfo><MD_Distribution><transferOptions><MD_DigitalTransferOptions>
    <onLine><CI_OnlineResource>{_text("linkage", ZIP)}</CI_OnlineResource></onLine>
    <onLine><CI_OnlineResource>
      {_text("linkage", WMS)}{_text("protocol", "OGC:WMS")}{_text("name", "ouse:weirs")}
    </CI_OnlineResource></onLine>
  </MD_DigitalTransferOptions></transferOptions></MD_Distribution></distributionInfo>
</MD_Metadata>"""

DUBLIN_CORE = f"""<Record xmlns="http://www.opengis.net/cat/csw/2.0.2" {DC}>
  <dc:identifier>weirs</dc:identifier><dc:title>{TITLE}</dc:title><dc:publisher>{PUBLISHER}</dc:publisher>
  <dct:references scheme="WWW:DOWNLOAD-1.0-http--download">{ZIP}</dct:references>
  <dc:URI protocol="OGC:WMS" name="ouse:weirs">{WMS}</dc:URI>
  <dc:URI protocol="WWW:LINK">{PAGE}</dc:URI><dc:URI protocol="image/png">{PICTURE}</dc:URI>
</Record>"""

FGDC = f"""<!DOCTYPE metadata SYSTEM "https://standards.example/csdgm.dtd"><metadata>
  <idinfo>
    <citation><citeinfo>
      <origin>{PUBLISHER}</origin><title>{TITLE}</title><onlink>&lt;URL:{ZIP}&gt;</onlink>
    </citeinfo></citation>
    <ptcontac><cntinfo><cntemail>{MAIL}</cntemail></cntinfo></ptcontac>
    <browse><browsen>{PICTURE}</browsen></browse>
    <crossref><citeinfo><onlink>{PAGE}</onlink></citeinfo></crossref>
  </idinfo>
  <distinfo><stdorder><digform><digtinfo><formname>Web Map Service</formname></digtinfo>
    <digtopt><onlinopt><computer><networka><networkr>{WMS}</networkr></networka></computer></onlinopt></digtopt>
  </digform></stdorder></distinfo>
</metadata>"""

RDF_XML = f"""<rdf:RDF {RDF}>
  <dcat:Dataset rdf:about="https://portal.example/id/1">
    <dct:identifier>weirs</dct:identifier><dct:title>{TITLE}</dct:title>
    <dct:license rdf:resource="https://licences.example/open">Text here is invalid, but common</dct:license>
    <dcat:landingPage>{PAGE}</dcat:landingPage><foaf:thumbnail rdf:resource="{PICTURE}"/>
    <dct:publisher rdf:nodeID="trust"/>
    <dcat:contactPoint rdf:parseType="Resource"><vcard:hasEmail rdf:resource="mailto:{MAIL}"/></dcat:contactPoint>
    <dcat:distribution>
      <dcat:Distribution><dcat:downloadURL rdf:resource="{ZIP}"/></dcat:Distribution>
    </dcat:distribution>
    <dcat:distribution rdf:resource="https://portal.example/id/1/map"/>
  </dcat:Dataset>
  <rdf:Description rdf:about="https://portal.example/id/1/map">
    <dct:title>ouse:weirs</dct:title><dcat:accessURL rdf:resource="{WMS}"/>
    <dct:format rdf:resource="http://publications.europa.eu/resource/authority/file-type/WMS_SRVC"/>
  </rdf:Description>
  <foaf:Agent rdf:nodeID="trust" foaf:name="{PUBLISHER}"><foaf:homepage rdf:resource="{HOME}"/></foaf:Agent>
</rdf:RDF>"""

TURTLE = f"""# An export
@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix foaf: <http://xmlns.com/foaf/0.1/> . @prefix vcard: <http://www.w3.org/2006/vcard/ns#> .
<weirs> a dcat:Dataset ; dct:identifier "weirs" ; dct:title "{TITLE}"@en ;
  dcat:landingPage <{PAGE}> ; foaf:thumbnail <{PICTURE}> ;
  dct:publisher [ foaf:name "{PUBLISHER}" ; foaf:homepage <{HOME}> ] ;
  dcat:contactPoint [ vcard:hasEmail <mailto:{MAIL}> ] ;
  dcat:distribution [ dcat:downloadURL <{ZIP}> ], [ dcat:accessURL <{WMS}> ; dct:title "ouse:weirs" ;
    dcat:accessService [ a dcat:DataService ; dcat:endpointURL <{WMS}> ; dct:title "ouse:weirs" ;
      dct:conformsTo <http://www.opengis.net/def/serviceType/ogc/wms> ] ] .
"""

JSON_LD = {
    "@context": ["https://contexts.example/dcat.jsonld", {"files": "https://files.example/", "naam": "dct:title"}],
    "@graph": [
        {
            "@id": "https://portal.example/id/1",
            "@type": "dcat:Dataset",
            "dct:identifier": "weirs",
            "naam": {"@value": TITLE, "@language": "en"},
            "dcat:landingPage": {"@id": PAGE},
            "dct:publisher": {"foaf:name": {"en": PUBLISHER}, "foaf:homepage": HOME},
            "dcat:contactPoint": {"vcard:hasEmail": {"@id": f"mailto:{MAIL}"}},
            "dcat:distribution": ["_:file", {"dcat:accessURL": WMS, "dct:format": "WMS", "naam": "ouse:weirs"}],
        },
        {"@id": "_:file", "dcat:downloadURL": {"@id": "files:weirs.zip"}},
    ],
}

DATA_JSON = {
    "conformsTo": "https://project-open-data.cio.gov/v1.1/schema",
    "dataset": [
        {
            "identifier": "weirs",
            "title": TITLE,
            "landingPage": PAGE,
            "publisher": {"name": PUBLISHER},
            "contactPoint": {"fn": "Data desk", "hasEmail": f"mailto:{MAIL}"},
            "distribution": [{"downloadURL": ZIP}, {"accessURL": WMS, "format": "OGC WMS", "title": "Weirs"}],
        }
    ],
}

CKAN = {
    "id": "weirs",
    "title": TITLE,
    "url": PAGE,
    "maintainer_email": MAIL,
    "organization": {"title": PUBLISHER},
    "extras": [{"key": "graphic-preview-file", "value": PICTURE}],
    "resources": [{"url": ZIP, "format": "ZIP"}, {"url": WMS, "format": "WMS", "name": "ouse:weirs"}],
}

OGC_RECORD = {
    "id": "weirs",
    "type": "Feature",
    "properties": {
        "title": TITLE,
        "contacts": [{"organization": PUBLISHER, "emails": [{"value": MAIL}], "links": [{"href": HOME}]}],
    },
    "links": [
        {"rel": "self", "href": "https://api.example/collections/all/items/weirs"},
        {"rel": "enclosure", "href": ZIP},
        {"rel": "item", "type": "OGC:WMS", "name": "ouse:weirs", "href": WMS},
        {"rel": "about", "type": "text/html", "href": PAGE},
        {"rel": "preview", "type": "image/png", "href": PICTURE},
    ],
}

STAC = {
    "id": "weirs",
    "type": "Feature",
    "stac_version": "1.0.0",
    "properties": {"title": TITLE, "providers": [{"name": PUBLISHER, "url": HOME}]},
    "assets": {"all": {"href": "./weirs.zip", "roles": ["data"]}, "thumbnail": {"href": PICTURE}},
    "links": [
        {"rel": "self", "href": "https://files.example/weirs.json"},
        {"rel": "parent", "href": "https://files.example/catalog.json"},
        {"rel": "wms", "href": WMS, "wms:layers": ["ouse:weirs"]},
        {"rel": "about", "type": "text/html", "href": PAGE},
    ],
}

_REFERENCES = {
    "http://schema.org/downloadUrl": [{"url": ZIP, "label": "Shapefile"}],
    "http://schema.org/url": PAGE,
    "http://www.opengis.net/def/serviceType/ogc/wms": WMS,
}
AARDVARK = {
    "id": "weirs",
    "dct_title_s": TITLE,
    "dct_publisher_sm": [PUBLISHER],
    "gbl_wxsIdentifier_s": "ouse:weirs",
    "dct_references_s": json.dumps(_REFERENCES),
}
GEOBLACKLIGHT_1 = {
    "layer_slug_s": "weirs",
    "dc_title_s": TITLE,
    "dc_publisher_s": PUBLISHER,
    "layer_id_s": "ouse:weirs",
    "dct_references_s": json.dumps(_REFERENCES | {"http://schema.org/downloadUrl": ZIP}),
}

CSV = f"""record,title,url,role,protocol,layer,format,custodian
weirs,{TITLE},{ZIP},download,,,ZIP,{MAIL}
weirs,{TITLE},{WMS},service,wms,ouse:weirs,,
locks,"Locks, gates and écluses",{PAGE},documentation,,,,
"""

FORMATS = {
    "iso19139": ISO_19139,
    "iso19115-3": ISO_19115_3,
    "dublin-core": DUBLIN_CORE,
    "fgdc": FGDC,
    "rdf-xml": RDF_XML,
    "turtle": TURTLE,
    "json-ld": json.dumps(JSON_LD, indent=1),
    "data-json": json.dumps(DATA_JSON, indent=1),
    "ckan": json.dumps({"success": True, "result": {"count": 1, "results": [CKAN]}}),
    "ogcapi-records": json.dumps({"type": "FeatureCollection", "features": [OGC_RECORD], "links": []}),
    "stac": json.dumps(STAC, indent=1),
    "aardvark": json.dumps(AARDVARK, indent=1),
    "geoblacklight-1": json.dumps([GEOBLACKLIGHT_1]),
}

DATACITE_XML = f"""<resource xmlns="http://datacite.org/schema/kernel-4">
  <identifier identifierType="DOI">10.5555/Weirs#1</identifier><publisher>{PUBLISHER}</publisher>
  <titles><title titleType="Subtitle">A survey</title><title>{TITLE}</title></titles>
  <relatedIdentifiers>
    <relatedIdentifier relatedIdentifierType="URL" relationType="HasPart">{ZIP}</relatedIdentifier>
    <relatedIdentifier relatedIdentifierType="ISSN" relationType="IsPartOf">1234-5678</relatedIdentifier>
  </relatedIdentifiers></resource>"""

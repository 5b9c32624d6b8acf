"""Times `ingest` on each format and harvester, new and then unchanged, and OWSLib on the same ISO files.

uv run python -m tests.benchmarks.ingesting --links 100000 [--postgres] [KIND...]
"""

import argparse
import json
import time
import warnings
from functools import partial

from lxml import etree
from owslib.iso import MD_Metadata
from sqlalchemy import text

from tests.benchmarks.timing import scratch_portal, timed
from tests.records.test_workbook import ods, xlsx
from tests.sources.simulated import CKAN_HOME, CKAN_SEARCH, Csw, as_json, ckan_answer
from tests.sources.test_thredds import catalogue as thredds_catalogue
from tests.support.checking import essay
from tests.support.pycsw import iso_record
from tests.support.web import Reply, Web

LINKS_PER_RECORD = 4
PAGE = 100
ABSTRACT = essay("abstract", 60)
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:dcat="http://www.w3.org/ns/dcat#"'
TURTLE = "@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> .\n"
# Real ISO records are mostly keywords, contacts and quality reports, which a link checker must read past.
_KEYWORD = "<gmd:keyword><gco:CharacterString>{}</gco:CharacterString></gmd:keyword>\n"
_KEYWORDS = "".join(map(_KEYWORD.format, essay("keywords", 14).split()))
_BULK = f"<gmd:descriptiveKeywords><gmd:MD_Keywords>{_KEYWORDS}</gmd:MD_Keywords></gmd:descriptiveKeywords>" * 12


def urls(n):
    host = f"https://host{n % 300}.invalid"
    return [f"{host}/data/{n}.zip", f"{host}/data/{n}.csv", f"{host}/about/{n}", f"{host}/wms?layers=sea:set{n}"]


def each(template, n):
    return "".join(map(template.format, urls(n)))


def iso(n):
    *plain, service = urls(n)
    record = iso_record(f"set-{n}", f"Survey {n}", [*plain, (service, "OGC:WMS", f"sea:set{n}")])
    return record.replace("</gmd:MD_DataIdentification>", _BULK + "</gmd:MD_DataIdentification>")


def iso_3(n):
    online = each("<onLine><CI_OnlineResource><linkage><S>{}</S></linkage></CI_OnlineResource></onLine>", n)
    code = f"<metadataIdentifier><MD_Identifier><code><S>set-{n}</S></code></MD_Identifier></metadataIdentifier>"
    namespace = "http://standards.iso.org/iso/19115/-3/mdb/2.0"
    return f'<MD_Metadata xmlns="{namespace}">{code}<distributionInfo>{online}</distributionInfo></MD_Metadata>'


def dublin_core(n):
    fields = f"<dc:identifier>set-{n}</dc:identifier><dc:description>{ABSTRACT}</dc:description>"
    namespaces = 'xmlns="http://www.opengis.net/cat/csw/2.0.2" xmlns:dc="http://purl.org/dc/elements/1.1/"'
    return f"<Record {namespaces}>{fields}{each('<dc:URI>{}</dc:URI>', n)}</Record>"


def fgdc(n):
    citation = f"<citation><citeinfo><title>Survey {n}</title>{each('<onlink>{}</onlink>', n)}</citeinfo></citation>"
    return f"<metadata><idinfo>{citation}<descript><abstract>{ABSTRACT}</abstract></descript></idinfo></metadata>"


def arcgis(n):
    about = (
        f"<dataIdInfo><idCitation><resTitle>Survey {n}</resTitle></idCitation><idAbs>{ABSTRACT}</idAbs></dataIdInfo>"
    )
    online = each("<onLineSrc><linkage>{}</linkage></onLineSrc>", n)
    return f"<metadata><mdFileID>set-{n}</mdFileID>{about}<distInfo>{online}</distInfo></metadata>"


def datacite_xml(n):
    related = '<relatedIdentifier relatedIdentifierType="URL">{}</relatedIdentifier>'
    fields = f"<identifier>10.5555/{n}</identifier>{''.join(map(related.format, urls(n)[1:]))}"
    return f'<resource xmlns="http://datacite.org/schema/kernel-4">{fields}</resource>'


def datacite_json(n):
    return {"doi": f"10.5555/{n}", "titles": [{"title": ABSTRACT}], "contentUrl": urls(n)[1:]}


def rdf_xml(n):
    distribution = '<dcat:distribution><dcat:Distribution><dcat:downloadURL rdf:resource="{}"/>'
    distributions = each(distribution + "</dcat:Distribution></dcat:distribution>", n)
    office = '<dcat:contactPoint><Kind rdf:about="urn:office"><fn>Office</fn></Kind></dcat:contactPoint>'  # shared
    return f'<dcat:Dataset rdf:about="urn:set-{n}">{office}{distributions}</dcat:Dataset>'


def turtle(n):
    distributions = each("; dcat:distribution [ dcat:downloadURL <{}> ] ", n)
    return f'<urn:set-{n}> a dcat:Dataset; dct:description "{ABSTRACT}" {distributions}.\n'


def dataset(n):
    return {"identifier": f"set-{n}", "title": ABSTRACT, "distribution": [{"downloadURL": url} for url in urls(n)]}


def linked_dataset(n):
    distributions = [{"dcat:downloadURL": {"@id": url}} for url in urls(n)]
    return {"@id": f"urn:set-{n}", "@type": "dcat:Dataset", "dcat:distribution": distributions}


def package(n):
    return {"id": f"set-{n}", "name": f"set-{n}", "notes": ABSTRACT, "resources": [{"url": url} for url in urls(n)]}


def feature(n):
    links = [{"rel": "enclosure", "href": url} for url in urls(n)]
    return {"id": f"set-{n}", "type": "Feature", "properties": {"type": "dataset", "title": ABSTRACT}, "links": links}


def item(n):
    assets = {str(k): {"href": url} for k, url in enumerate(urls(n))}
    return {"stac_version": "1.1.0", "type": "Feature", "id": f"set-{n}", "collection": "c", "assets": assets}


def aardvark(n):
    references = {"http://schema.org/downloadUrl": [{"url": url} for url in urls(n)]}
    return {"id": f"set-{n}", "gbl_mdVersion_s": "Aardvark", "dct_references_s": json.dumps(references)}


def folder_of(record, portal, web, count):
    (folder := portal.folder / "records").mkdir()
    for n in range(count):
        (folder / f"{n}.xml").write_text(record(n))
    return folder


def file_of(record, start, between, end, portal, web, count):
    with (portal.folder / "dump").open("w") as out:
        out.write(start)
        for n in range(count):
            value = record(n)
            out.write((between if n else "") + (value if isinstance(value, str) else json.dumps(value)))
        out.write(end)
    return portal.folder / "dump"


def workbook(save, portal, web, count):
    rows = [["record", "url"], *([f"set-{n}", url] for n in range(count) for url in urls(n))]
    (path := portal.folder / f"links.{save.__name__}").write_bytes(save(rows))
    return path


def web_folder(portal, web, count):
    """Its index is nginx's, with a subfolder for each thousand records."""

    def answer(seen):
        folder, _, name = seen.path.removeprefix("/waf/").partition("/")
        if name:
            return Reply(iso(int(name.removesuffix(".xml"))), type="application/xml")
        if folder:
            sizes = {f"{n}.xml": len(iso(n).encode()) for n in range(count)[int(folder) :][:1000]}
        else:
            sizes = {f"{n}/": "-" for n in range(0, count, 1000)}
        rows = "".join(f'<a href="{name}">{name}</a> 02-May-2023 10:11 {size}\n' for name, size in sizes.items())
        return Reply(f"<html><title>Index of {seen.path}</title><pre>{rows}</pre></html>")

    return web.host({"/robots.txt": Reply(status=404)}, answer) + "/waf/"


def oai_pmh(portal, web, count):
    def page(seen):
        start = int(seen.query.get("resumptiontoken", 0))
        record = "<record><header><identifier>set-{}</identifier></header><metadata>{}</metadata></record>"
        records = "".join(record.format(n, dublin_core(n)) for n in range(count)[start : start + PAGE])
        token = f"<resumptionToken>{start + PAGE}</resumptionToken>" * (start + PAGE < count)
        body = f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>{records}{token}</ListRecords></OAI-PMH>'
        return Reply(body, type="text/xml")

    return web.url("/oai", page) + "?verb=ListRecords&metadataPrefix=oai_dc"


def thredds(portal, web, count):
    """Each dataset has three links, and each catalogue refers to the next."""

    def page(seen):
        start = int(seen.query.get("offset", 0))
        datasets = "".join(f'<dataset name="Survey {n}" urlPath="{n}.nc"/>' for n in range(count)[start : start + PAGE])
        return thredds_catalogue(datasets + f'<catalogRef x:href="?offset={start + PAGE}"/>' * (start + PAGE < count))

    return web.url("/thredds/catalog.xml", page)


def csw(portal, web, count):
    """The simulated server's own records have one link each."""
    server = Csw([f"set-{n:07}" for n in range(count)], most=PAGE)
    return web.url("/csw", server)


def ckan(portal, web, count):
    def search(seen):
        start, rows = int(seen.query.get("start", 0)), int(seen.query.get("rows", 10))
        return ckan_answer({"count": count, "results": list(map(package, range(count)[start : start + rows]))})

    return web.host({"/": CKAN_HOME, CKAN_SEARCH: search})


def paged_features(record, portal, web, count):
    def page(seen):
        start = int(seen.query.get("offset", 0))
        onward = [{"rel": "next", "href": f"?offset={start + PAGE}"}] * (start + PAGE < count)
        found = list(map(record, range(count)[start : start + PAGE]))
        return as_json({"type": "FeatureCollection", "features": found, "links": onward, "numberMatched": count})

    return web.url("/collections/c/items", page)


def paged_dcat(portal, web, count):
    def page(seen):
        start = int(seen.query.get("offset", 0))
        onward = f'<#p> <http://www.w3.org/ns/hydra/core#nextPage> "?offset={start + PAGE}" .' * (start + PAGE < count)
        return Reply(TURTLE + "".join(map(turtle, range(count)[start : start + PAGE])) + onward, type="text/turtle")

    return web.url("/catalog.ttl", page)


def site(portal, web, count):
    """Each page leads to two more."""

    def page(seen):
        n = int(seen.path[3:] or 0) if seen.path.startswith("/p/") else 0
        onward = "".join(f'<a href="/p/{k}">More</a>' for k in (2 * n + 1, 2 * n + 2) if k < count)
        return Reply(f"<html><title>Survey {n}</title><p>{ABSTRACT}{each('<a href={}>Data</a>', n)}{onward}")

    return web.host({"/": page, **{f"/p/{n}": page for n in range(count)}})


KINDS = {
    "iso19139": partial(folder_of, iso),
    "iso19115-3": partial(file_of, iso_3, "<all>", "\n", "</all>"),
    "dublin-core": partial(file_of, dublin_core, "<all>", "\n", "</all>"),
    "fgdc": partial(file_of, fgdc, "<all>", "\n", "</all>"),
    "arcgis": partial(file_of, arcgis, "<all>", "\n", "</all>"),
    "datacite-xml": partial(file_of, datacite_xml, "<all>", "\n", "</all>"),
    "datacite-json": partial(file_of, datacite_json, '{"data": [', ",", "]}"),
    "rdf-xml": partial(file_of, rdf_xml, f"<rdf:RDF {RDF}>", "\n", "</rdf:RDF>"),
    "turtle": partial(file_of, turtle, TURTLE, "", ""),
    "json-ld": partial(
        file_of, linked_dataset, '{"@context": {"dcat": "http://www.w3.org/ns/dcat#"}, "@graph": [', ",", "]}"
    ),
    "data.json": partial(file_of, dataset, '{"dataset": [', ",", "]}"),
    "ckan": partial(file_of, package, "", "\n", ""),
    "ogc-records": partial(file_of, feature, "", "\n", ""),
    "stac": partial(file_of, item, "", "\n", ""),
    "aardvark": partial(file_of, aardvark, "", "\n", ""),
    "csv": partial(file_of, lambda n: each(f"set-{n},{{}}\n", n), "record,url\n", "", ""),
    "xlsx": partial(workbook, xlsx),
    "ods": partial(workbook, ods),
    "url-list": partial(file_of, partial(each, "{}\n"), "", "", ""),
    "live-csw": csw,
    "live-ckan": ckan,
    "live-dcat": paged_dcat,
    "live-ogc-records": partial(paged_features, feature),
    "live-stac": partial(paged_features, item),
    "live-web-folder": web_folder,
    "live-oai-pmh": oai_pmh,
    "live-thredds": thredds,
    "live-site": site,
}


def owslib_rate(folder):
    paths, began = sorted(folder.iterdir())[:2000], time.monotonic()
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            MD_Metadata(etree.parse(path).getroot())
    return len(paths) / (time.monotonic() - began)


def measure(kind, count, on_postgres, once):
    with Web() as web, scratch_portal(on_postgres) as portal:
        location = KINDS[kind](portal, web, count)
        portal.configure(sources=[{"name": "all", "location": location, "max_pages": count}])
        new = timed(portal.folder, "linkhealth", "ingest")
        again = "" if once else f", unchanged {timed(portal.folder, 'linkhealth', 'ingest').seconds:.2f} s"
        with portal.database() as database, database.read() as connection:
            links = connection.scalar(text("SELECT count(*) FROM links"))
        print(f"{kind:<17}{links:>10,} links: {new}{again}", flush=True)
        if kind == "iso19139":
            print(f"{'':<17}{count / new.seconds:,.0f} records a second; OWSLib parses {owslib_rate(location):,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--links", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--once", action="store_true", help="do not ingest it again, unchanged")
    arguments = parser.parse_args()
    for name in arguments.kinds or KINDS:
        measure(name, arguments.links // LINKS_PER_RECORD, arguments.postgres, arguments.once)

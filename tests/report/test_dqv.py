from rdflib import RDF, Graph, Namespace, URIRef

from tests.support.web import Reply

DCAT, DCTERMS, PROV = map(
    Namespace, ("http://www.w3.org/ns/dcat#", "http://purl.org/dc/terms/", "http://www.w3.org/ns/prov#")
)
DQV, EU, OURS = map(Namespace, ("http://www.w3.org/ns/dqv#", "https://piveau.eu/ns/voc#", "urn:linkhealth:metric:"))


def measurements(graph, url):
    distribution = graph.value(None, DCAT.downloadURL | DCAT.accessURL, URIRef(url))
    found = list(graph.objects(distribution, DQV.hasQualityMeasurement))
    assert all(graph.value(each, DQV.computedOn) == distribution for each in found)
    assert all(graph.value(each, PROV.generatedAtTime).toPython().tzinfo for each in found)
    return {graph.value(each, DQV.isMeasurementOf): graph.value(each, DQV.value).toPython() for each in found}


def test_the_turtle_has_each_distributions_status_health_and_last_good_date(portal, web):
    origin = web.host({"/good.csv": Reply(b"a,b\n1,2\n", status=200)})
    title = 'Rivers "and" \\ lakes\nof 🌊 > .'
    portal.load(
        [
            {"record": "https://data.example/id/a b", "title": title, "url": f"{origin}/good.csv", "role": "download"},
            {"url": f"{origin}/ows", "role": "service", "protocol": "wms", "layer": "lanes"},
            {"url": f"{origin}/manual.html", "role": "documentation"},
            f"{origin}/a b<c>{{d}}|e.zip?token=hunter2",
            "C:\\data\\roads.zip",
        ]
    )
    portal.crawl(0)
    turtle = portal.run("export", "--format", "dqv").stdout
    graph, rows = Graph().parse(data=turtle, format="turtle"), portal.export()
    good = measurements(graph, f"{origin}/good.csv")
    assert good.pop(OURS.lastOkAt).isoformat() == rows[0]["last_ok_at"]
    assert good == {EU.downloadUrlStatusCode: 200, OURS.health: "healthy"}
    assert measurements(graph, f"{origin}/ows") == {EU.accessUrlStatusCode: 404, OURS.health: "suspect"}
    assert str(graph.value(URIRef("https://data.example/id/a%20b"), DCTERMS["title"])) == rows[0]["title"]
    assert len(set(graph.subjects(RDF.type, DCAT.Distribution))) == 4
    assert "hunter2" not in turtle

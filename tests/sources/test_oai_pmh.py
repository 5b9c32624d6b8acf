import pytest

from tests.records.samples import DATACITE_XML, DC
from tests.support.web import Reply

FORMATS = {"oai_dc": "http://www.openarchives.org/OAI/2.0/oai_dc/", "kernel": "http://datacite.org/schema/kernel-4"}


def answer(body):
    return Reply(f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">{body}</OAI-PMH>', type="text/xml")


def item(key, prefix):
    if key == "gone":
        return f'<record><header status="deleted"><identifier>{key}</identifier></header></record>'
    plain = f"<dc {DC}><dc:title>{key}</dc:title><dc:identifier>https://files.example/{key}</dc:identifier></dc>"
    metadata = "<other><a>1</a></other>" if key == "odd" else plain if prefix == "oai_dc" else DATACITE_XML
    return f"<record><header><identifier>{key}</identifier></header><metadata>{metadata}</metadata></record>"


def repository(keys, total=0, expires=False):
    """Two records to a page. Those whose key starts with `plain` have no DataCite form."""

    def respond(seen):
        query, verb = seen.query, seen.query.get("verb")
        if verb == "ListMetadataFormats":
            form = "<metadataFormat><metadataPrefix>{}</metadataPrefix><metadataNamespace>{}</metadataNamespace>"
            return answer(f"<{verb}>{''.join(form.format(*p) + '</metadataFormat>' for p in FORMATS.items())}</{verb}>")
        if verb not in ("ListRecords", "ListIdentifiers"):
            return answer('<error code="badVerb"/>')
        if "resumptiontoken" in query and (expires or len(query) > 2):
            return answer('<error code="badResumptionToken">Expired</error>')
        first = f"{query.get('metadataprefix')} &{query.get('set', '')} &0"
        prefix, wanted, start = query.get("resumptiontoken", first).split(" &")
        listed = [key for key in keys if key.startswith(wanted) and (prefix == "oai_dc" or "plain" not in key)]
        end = int(start) + 2
        token = f"{prefix} &amp;{wanted} &amp;{end}" * (end < len(listed))
        size = f' completeListSize="{total}"' * bool(total)
        items = "".join(item(key, prefix) for key in listed[int(start) : end])
        return answer(f"<{verb}>{items}<resumptionToken{size}>{token}</resumptionToken></{verb}>")

    return respond


@pytest.mark.parametrize("query", ["", "?verb=Identify"])
def test_each_record_comes_in_its_richest_format_and_a_deleted_one_does_not(run_harvest, web, query):
    harvested = run_harvest(web.url("/provider", repository(["a", "gone", "b", "plain", "c"])) + query)
    assert harvested.whole == ["a", "b", "c", "plain"]
    assert [record.links[0].url[:15] for record in harvested.records] == ["https://doi.org"] * 3 + ["https://files.e"]


def test_a_set_is_chosen_by_a_filter_or_in_the_url(run_harvest, web):
    url = web.url("/oai", repository(["a1", "a2", "a3", "b1"]))
    assert run_harvest(url, filter={"set": "a"}).whole == ["a1", "a2", "a3"]
    assert run_harvest(f"{url}?verb=ListRecords&metadataPrefix=oai_dc&set=b").whole == ["b1"]


@pytest.mark.parametrize(
    ("server", "said"),
    [
        (repository(["a", "b", "c"], expires=True), "badResumptionToken"),
        (repository(["a", "b", "gone"], total=9), "only 3 of its 9"),
        (repository(["a", "b", "odd"]), "odd: it holds other"),
        (repository(["a", "b"] * 30), "bring nothing new"),
    ],
)
def test_a_list_that_is_not_whole_says_why(run_harvest, web, server, said):
    harvested = run_harvest(web.url("/oai", server))
    assert (harvested.keys, said in harvested.problem) == (["a", "b"], True)


def test_a_total_that_is_too_low_does_not_hide_the_records_that_lack_the_richest_format(run_harvest, web):
    assert run_harvest(web.url("/oai", repository(["a", "b", "plain"], total=1))).whole == ["a", "b", "plain"]


@pytest.mark.parametrize(("other", "exit_code"), [("odd", 3), ("gone", 0)])
def test_a_saved_answer_tells_of_a_record_in_an_unknown_format(portal, other, exit_code):
    items = item("a", "oai_dc") + item(other, "oai_dc")
    file = portal.folder / "page.xml"
    file.write_text(
        f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>{items}</ListRecords></OAI-PMH>'
    )
    portal.run("ingest", file, exit_code=exit_code)
    assert portal.column("record") == ["a"]

from itertools import chain

import pytest

from linkhealth.errors import StoreError
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.report.quality import quality_lines
from linkhealth.services.ingest import ingest, put_records

URLS = [f"https://files.example/{n}.zip" for n in range(30)]


def test_losing_most_of_a_source_waits_for_force(each_portal):
    portal = each_portal
    portal.load(URLS)
    portal.catalogue(URLS[:14])
    assert "16 of its 30 records are gone" in portal.run("ingest", exit_code=3).stderr
    assert len(portal.export()) == 30
    assert "16 withdrawn" in portal.run("ingest", "--force").stderr
    assert portal.column("url") == URLS[:14]


@pytest.mark.parametrize(("before", "after"), [(30, 15), (19, 1)])
def test_losing_half_or_most_of_a_small_source_needs_no_force(portal, before, after):
    portal.load(URLS[:before])
    portal.load(URLS[:after])
    assert len(portal.export()) == after


def test_a_harvest_with_a_bad_row_adds_but_withdraws_nothing(each_portal):
    portal = each_portal
    portal.load(URLS[:3])
    portal.catalogue([URLS[9], {"url": URLS[1], "role": "downlaod"}])
    said = portal.run("ingest", exit_code=3).stderr
    assert "catalogue.csv: line 3" in said and "nothing was withdrawn" in said
    assert sorted(portal.column("url")) == [*URLS[:3], URLS[9]]
    portal.load([URLS[9], URLS[1]])
    assert sorted(portal.column("url")) == [URLS[1], URLS[9]]


def test_a_document_with_one_good_record_and_a_fault_is_never_taken_as_unchanged(portal):
    portal.catalogue([URLS[0], {"url": URLS[1], "role": "downlaod"}])
    for _ in range(2):
        portal.run("ingest", exit_code=3)


def test_an_ingest_that_is_stopped_half_way_withdraws_nothing(portal):
    def stop_after_a_batch(task, done, total):
        if done:
            raise KeyboardInterrupt

    portal.load(URLS)
    portal.catalogue([f"https://moved.example/{n}.zip" for n in range(4000)])
    with portal.context() as context, pytest.raises(KeyboardInterrupt):
        ingest(context, progress=stop_after_a_batch)
    assert set(URLS) < set(portal.column("url"))
    portal.run("ingest")
    assert set(URLS).isdisjoint(portal.column("url"))


def test_one_source_failing_does_not_stop_the_others(portal):
    portal.load(URLS[:1], name="first")
    (portal.folder / "first.csv").unlink()
    portal.catalogue(URLS[1:2], name="second")
    assert "first.csv does not exist" in portal.run("ingest", exit_code=3).stderr
    assert portal.column("source") == ["first", "second"]


def test_a_place_with_no_records_is_not_a_success(portal):
    (portal.folder / "nothing").mkdir()
    assert "no records were found" in portal.run("ingest", portal.folder / "nothing", exit_code=3).stderr


def test_strip_params_applies_to_records_that_have_not_changed(portal):
    url = f"{URLS[0]}?utm_source=mail&v=2"
    portal.load([url])
    portal.load([url], strip_params=["utm_*"])
    assert portal.column("url") == [f"{URLS[0]}?v=2"]


def test_text_that_a_database_would_refuse_is_stored_without_it(each_portal):
    record = RawRecord("a\0", "We\0irs\ud800", [RawLink(f"{URLS[0]}\0", "here", name="\udfff")])
    with each_portal.context() as context:
        put_records(context, "pushed", [record])
    assert [(row["title"], row["url"]) for row in each_portal.export()] == [("Weirs", URLS[0])]


def test_quality_is_counted_for_each_source(each_portal):
    portal = each_portal
    portal.load(URLS[:2], name="tidy")
    portal.load([URLS[0], {"url": URLS[1], "role": "documentation"}, {"url": "ask us"}, {"url": "s3://b/k"}], "rough")
    with portal.database() as database, database.read() as connection:
        assert list(quality_lines(connection))[1:] == [
            "  rough: 1 of 4 records with no download or service; 2 of 4 links with no declared type;"
            " 1 link field with no URL."
        ]


def test_min_typed_fails_on_the_sources_that_were_read(portal):
    portal.catalogue(URLS[:2], name="tidy")
    portal.catalogue([URLS[0], {"url": URLS[1]}], name="rough")
    assert "rough: only 1 of 2 links" in portal.run("ingest", "--min-typed", 51, exit_code=1).stderr
    portal.run("ingest", "--min-typed", 50)
    portal.run("ingest", "tidy", "--min-typed", 100)


def test_links_written_under_older_settings_are_put_right_by_the_next_command_that_writes(portal):
    with portal.context() as older:
        put_records(older, "pushed", [RawRecord("a", links=[RawLink(URLS[0], "here")])])
        portal.configure(hosts=[{"pattern": "files.example", "exclude": True}])
        portal.run("notify")
        assert portal.export() == []
        put_records(older, "pushed", [RawRecord("b", links=[RawLink(URLS[1], "here")])])
    portal.run("notify")
    assert portal.export() == []


def numbered(count, host="files"):
    return (RawRecord(str(n), links=[RawLink(f"https://{host}.example/{n}.zip", "here")]) for n in range(count))


def test_a_record_whose_parts_fall_in_several_batches_keeps_them_all(each_portal):
    with each_portal.context() as context:
        counts = put_records(context, "pushed", chain(numbered(2100), numbered(2100, "mirror")))
    assert (counts.added, counts.records, len(each_portal.export())) == (2100, 2100, 4200)


def test_a_batch_is_written_again_if_another_ingest_got_in_before_it(portal):
    def interrupted():
        with portal.database() as database, database.write() as connection:
            connection.exec_driver_sql("UPDATE sources SET version = version + 1")
            yield from numbered(2001)  # a full batch is compared, and its writer waits for this transaction

    with portal.context() as context:
        assert put_records(context, "pushed", interrupted()).added == 2001
    assert len(portal.export()) == 2001


def test_a_batch_that_the_database_refuses_stops_the_ingest_and_withdraws_nothing(portal):
    portal.load(URLS[:3])
    with portal.database() as database, database.write() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER refuse BEFORE INSERT ON links WHEN new.url LIKE '%/7.zip' BEGIN SELECT json('{'); END"
        )
    portal.catalogue([f"https://moved.example/{n}.zip" for n in range(2100)])
    with portal.context() as context, pytest.raises(StoreError):
        ingest(context, force=True)
    assert portal.column("url") == URLS[:3]


def test_an_exclusion_that_is_made_during_an_ingest_covers_all_that_it_brings(each_portal):
    def records():
        yield RawRecord("a", links=[RawLink(URLS[0], "here")])
        each_portal.configure(hosts=[{"pattern": "files.example", "exclude": True}])
        each_portal.run("notify")

    with each_portal.context() as context:
        put_records(context, "pushed", records())
    each_portal.run("notify")
    assert each_portal.export() == []


def test_a_link_whose_layer_becomes_certain_leaves_no_target_behind(each_portal):
    url = "https://maps.example/wms"
    with each_portal.context() as context:
        for said in ({"name": "CORINE"}, {"layer": "CORINE"}, {"layer": "CORINE", "format": "PNG"}):
            put_records(context, "pushed", [RawRecord("a", links=[RawLink(url, "here", protocol="OGC:WMS", **said)])])
    assert "1 link to 1 distinct target" in each_portal.run("report").stdout


@pytest.mark.parametrize("wrong", ["", "missing.csv", "sftp://me:opensesame@data.example/links.csv"])
def test_a_wrong_location_is_refused_before_any_is_read(portal, wrong):
    portal.catalogue(["https://files.example/a.zip"])
    assert "opensesame" not in portal.run("ingest", "catalogue", wrong, exit_code=2).output
    assert portal.export() == []


def test_a_password_that_would_be_read_as_a_port_is_neither_sent_nor_shown(portal, web):
    host = web.host({})
    said = portal.run("ingest", f"{host}#Hunter2@{host.removeprefix('http://')}/", exit_code=3).output
    assert "percent-encode" in said and "Hunter2" not in said and host.rpartition(":")[2] not in said

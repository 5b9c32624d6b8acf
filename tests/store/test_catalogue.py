from click.testing import CliRunner
from sqlalchemy import text

from linkhealth.cli import main

A, B, C = (f"https://files.example/{name}.zip" for name in "abc")


def test_a_link_that_comes_back_gets_its_history_back(each_portal):
    portal = each_portal
    portal.load([A, B])
    portal.observe(1, {A: "ok", B: "not_found"})
    portal.load([A])
    assert portal.column("url") == [A]
    portal.load([A, B])
    assert portal.column("health") == ["healthy", "suspect"]


def test_a_changed_url_is_a_new_link(each_portal):
    portal = each_portal
    portal.load([A])
    portal.observe(1, {A: "not_found"})
    portal.load([B])
    assert [(row["url"], row["health"]) for row in portal.export()] == [(B, "unchecked")]
    with portal.database() as database, database.read() as connection:
        assert connection.execute(text("SELECT url, active FROM targets ORDER BY id")).all() == [(A, False), (B, True)]


def test_rows_of_one_record_may_stand_far_apart(each_portal):
    portal = each_portal
    filler = [{"url": f"https://files.example/{n}.csv", "role": "download"} for n in range(4500)]
    ends = [{"record": "split", "url": url, "role": "download"} for url in (A, B, C)]
    for last, expected in [(ends[1], {A, B}), (ends[1], {A, B}), (ends[2], {A, C})]:
        portal.load([ends[0], *filler, last])
        assert {row["url"] for row in portal.export() if row["record"] == "split"} == expected


def test_excluding_hides_findings_at_once_and_loses_none(each_portal):
    portal = each_portal
    portal.load([A, B])
    for day in (1, 2, 3):
        portal.observe(day, {B: "not_found"})
    portal.catalogue([A, B], exclude=["/b.*"])
    portal.run("notify")
    assert portal.column("url") == [A]
    portal.run("report", "--fail-on", "broken")
    portal.catalogue([A, B])
    portal.run("notify")
    assert portal.column("health") == ["unchecked", "broken"]


def test_only_a_command_that_writes_and_has_a_configuration_applies_settings(portal, monkeypatch, tmp_path_factory):
    portal.load([A, B], exclude=["/b.*"])
    portal.catalogue([A, B])
    for words in ("report", "plan", "export", "notify --dry-run"):
        portal.run(*words.split())
    assert portal.column("url") == [A]

    portal.configure(hosts=[{"pattern": "files.example", "exclude": True}])
    portal.run("notify")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    monkeypatch.setenv("LINKHEALTH_DATABASE_URL", portal.settings.database_url)
    assert CliRunner().invoke(main, ["notify"]).exit_code == 0
    assert portal.export() == []


def test_the_documented_query_and_the_export_agree(each_portal):
    portal = each_portal
    portal.configure(own_hosts=["portal.example"])
    own = "https://www.portal.example/a.zip"
    portal.load([A, own, {"url": B, "role": "documentation"}], name="a:b")
    for day in (1, 2, 3):
        portal.observe(day, dict.fromkeys([A, own, B], "not_found"))
    query = """SELECT r.title, d.url, d.health, d.consecutive_failures, r.marked
               FROM record r JOIN distribution d USING (identifier) ORDER BY r.title"""
    with portal.database() as database, database.read() as connection:
        rows = connection.execute(text(query)).all()
    assert rows == [
        ("Dataset 0", A, "broken", 3, True),
        ("Dataset 1", own, "broken", 3, False),
        ("Dataset 2", B, "broken", 3, False),
    ]
    assert portal.column("record_marked") == [True, False, False]

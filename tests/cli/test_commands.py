import csv
import io
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from linkhealth.cli import main
from tests.support.checking import service
from tests.support.programs import LINKHEALTH, free_port
from tests.support.web import MISSING, Reply, redirect, static


def test_run_needs_no_configuration(tmp_path):
    (tmp_path / "links.csv").write_text("title,url\nInside,http://localhost/a.zip\n")
    done = subprocess.run([*LINKHEALTH, "run", "links.csv"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "private_address; never seen working; in “Inside”" in done.stdout
    assert (tmp_path / "linkhealth.db").exists()


def test_the_demo_shows_a_report_and_a_digest(tmp_path):
    done = subprocess.run([*LINKHEALTH, "demo"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Broken targets: 6 download, 4 service, 1 documentation." in done.stdout
    assert "Found unaided" in done.stderr and "/archive/, for 4 links" in done.stderr
    assert "Subject: 3 links to your data are broken" in done.stdout
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    heavy = "{'sqlalchemy', 'pydantic', 'httpx', 'prefect', 'lxml', 'fastapi'} & sys.modules.keys()"
    output = subprocess.check_output([sys.executable, "-c", f"import sys, linkhealth.cli; print({heavy})"], text=True)
    assert output == "set()\n"


@pytest.mark.parametrize("command", main.commands)
def test_every_command_has_help(portal, command):
    assert main.commands[command].help.split("\n")[0] in portal.run(command, "--help").stdout


def test_check_explains_and_stores_nothing(web, portal):
    url = web.url("/a.zip?token=hush", redirect("/b.zip"))
    output = portal.run("check", url, exit_code=1).stdout
    for part in ("failed (not_found)", "-> 302", "/b.zip -> 404", "Restore it", "curl "):
        assert part in output
    assert "hush" not in output
    assert not (portal.folder / "linkhealth.db").exists()


def test_check_exits_with_one_only_for_a_failed_link(web, portal):
    urls = [web.url("/a.zip", answer) for answer in (static(), Reply(status=403), Reply(status=503))]
    lines = portal.run("check", "--json", *urls).stdout.splitlines()
    assert [json.loads(line)["outcome"] for line in lines] == ["ok", "unverifiable", "undetermined"]


def test_check_takes_a_protocol_and_a_layer(web, portal):
    url = web.url("/maps", service("wmts 1.0.0", ["tides"]))
    found = json.loads(portal.run("check", url, "--protocol=wmts", "--layer=mines", "--json", exit_code=1).stdout)
    assert (found["role"], found["reason"]) == ("service", "layer_missing")


def test_other_peoples_text_stays_text(web, portal):
    portal.load([{"url": web.url("/a.zip", MISSING), "title": "=1+1\x1b[2J"}])
    portal.crawl(0)
    [row] = csv.DictReader(io.StringIO(portal.run("export", "--format=csv").stdout))
    assert row["title"].startswith("'=1+1")
    assert "\x1b" not in portal.run("report").stdout


def test_report_can_fail_a_build(portal):
    portal.load([url := "https://files.example/a.zip"])
    for day, exit_code in enumerate([0, 0, 1]):
        portal.observe(day, {url: "not_found"})
        portal.run("report", "--fail-on=broken", exit_code=exit_code)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[crawl]\nhost_dealy = 2", "no setting crawl.host_dealy. Did you mean host_delay?"),
        ("[crawl]\ntimezone = 'UTC'", "wrong section"),
        ("timezone = 'Mars/Base'", "not a time zone"),
        ("own_hosts = 'a.example'", "should be a list"),
        ("[crawl]\nwindow = 'at night'", '"22:00-06:00"'),
        ("[[sources]]\nname = 'a'", "sources[0].location is missing"),
        ("database_url = 'mysql://u:hush@x/y'", "should start with"),
        ("[crawl]\nwindow = [22, 6]", '"22:00-06:00"'),
        ("[crawl]\nexclude = ['/drafts/']", "under [[hosts]] or under [[sources]]"),
        ("[sources]\nname = 'a'", "write [[sources]]"),
        ("[health]\nkeep_checks_days = 999999", "36500"),
        ("[server]\ntoken = '${TOKEN}'", "set LINKHEALTH_SERVER__TOKEN"),
        ("[crawl]\nrequest_log = 'none/log'", "request_log"),
        ("[crawl", "not valid TOML"),
        ("[crawl]\nca_bundle = 'none.pem'", "PEM"),
    ],
)
def test_a_wrong_configuration_is_named(portal, text, message):
    portal.config.write_text(text)
    error = portal.run("crawl", exit_code=2).stderr
    assert message in error
    assert "hush" not in error


def test_variables_override_the_file(portal, monkeypatch):
    monkeypatch.setenv("LINKHEALTH_CRAWL__HOST_DELAY", "2.5")
    monkeypatch.setenv("LINKHEALTH_OWN_HOSTS", '["a.example"]')
    assert (portal.settings.crawl.host_delay, portal.settings.own_hosts) == (2.5, ("a.example",))
    monkeypatch.setenv("LINKHEALTH_TIMEZOME", "UTC")
    assert "LINKHEALTH_TIMEZOME names no setting. Did you mean timezone?" in portal.run("report", exit_code=2).stderr


def test_a_database_out_of_reach_is_one_line_without_its_password(portal):
    portal.configure(database_url=f"postgresql://reader:a@hush@127.0.0.1:{free_port()}/links")
    [line] = portal.run("report", exit_code=3).stderr.splitlines()
    assert "cannot be used" in line
    assert "hush" not in line


def test_a_source_that_is_no_longer_read_can_be_withdrawn_and_come_back(portal):
    portal.load([url := "https://files.example/a.zip"], name="old")
    portal.observe(0, {url: "ok"})
    assert "still in the configuration" in portal.run("withdraw", "old", exit_code=2).stderr
    portal.configure(sources=[])
    portal.run("withdraw", "old")
    assert portal.export() == []
    portal.load([url], name="old")
    assert portal.column("health") == ["healthy"]


def test_a_source_that_is_given_a_name_keeps_its_history(each_portal):
    portal = each_portal
    portal.catalogue([url := "https://files.example/a.zip", "https://files.example/drafts/b.zip"], name="links")
    [source], portal.values["sources"] = portal.values["sources"], []
    portal.configure()
    portal.run("ingest", portal.folder / "links.csv")
    portal.observe(0, {url: "ok"})
    for name in ("rivers", "Rivers: all"):
        portal.configure(sources=[source | {"name": name, "exclude": ["/drafts/"]}])
        assert "(0 new, 0 changed, 0 withdrawn)" in portal.run("ingest").stderr
        assert [(row["source"], row["health"]) for row in portal.export()] == [(name, "healthy")]


def test_a_source_that_leaves_the_configuration_keeps_its_exclusions_and_is_mentioned(portal):
    portal.load(["https://files.example/a.zip", "https://files.example/drafts/b.zip"], name="old", exclude=["/drafts/"])
    portal.configure(sources=[])
    portal.catalogue(["https://files.example/c.zip"], name="new")
    assert "linkhealth withdraw old" in portal.run("ingest").stderr
    assert [url[-5:] for url in portal.column("url")] == ["a.zip", "c.zip"]


def test_copying_nothing_is_no_success(portal):
    assert "nothing to copy" in portal.run("copy", f"sqlite:///{portal.folder}/new.db", exit_code=2).stderr


def test_a_database_that_cannot_hold_every_language_is_refused(portal, postgres):
    portal.configure(database_url=postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"))
    assert "UTF8" in portal.run("report", exit_code=2).stderr


def test_a_gate_does_not_pass_on_a_database_with_no_links(portal):
    assert "no links to judge" in portal.run("report", "--fail-on", "broken", exit_code=2).stderr


def test_letters_that_the_output_cannot_show_do_not_stop_a_command():
    result = CliRunner(charset="latin-1").invoke(main, ["check", "Ποτάμια.zip"], catch_exceptions=False)
    assert "???????.zip" in result.stdout

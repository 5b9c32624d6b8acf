import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import write_po

from linkhealth import locale
from linkhealth.domain.messages import message
from linkhealth.domain.notices import Notice
from linkhealth.domain.reasons import Reason
from linkhealth.domain.text import percent, translated
from linkhealth.domain.verdicts import Verdict
from linkhealth.web.rendering import environment
from tests import catalogues
from tests.mail.conftest import office, server  # noqa: F401 (fixtures)
from tests.mail.office import RIVERS, ROADS, A, B, C, row, signed_link
from tests.support.browser import chromium
from tests.support.desk import BEARER, serving, visiting
from tests.support.smtp import html_of, text_of
from tests.support.web import Reply

SUBJECT = ("%(num)s link to your data is broken", "%(num)s links to your data are broken")
DUTCH = {
    SUBJECT: ("%(num)s link is kapot", "%(num)s links zijn kapot"),
    Reason.NOT_FOUND.explanation: "Hier staat niets.",
    "The redirect leads to {url}": "Het leidt naar {url}",
    "last worked %(day)s": "werkte op %(day)s",
    "broken": "kapot",
    "Newly failing": "Nieuwe fouten",
    "Check it now": "Controleer nu",
    "How fast": "Hoe snel",
}


@pytest.fixture(scope="module")
def source():
    return catalogues.extracted()


@pytest.fixture
def dutch(tmp_path, monkeypatch):
    """Adds a language by its one file."""
    catalogue = Catalog("nl", fuzzy=False)
    for english, translation in DUTCH.items():
        catalogue.add(english, translation)
    with (tmp_path / "nl.po").open("wb") as file:
        write_po(file, catalogue)
    monkeypatch.setattr(locale, "FOLDER", tmp_path)
    locale.languages.cache_clear()
    yield
    locale.languages.cache_clear()


def test_each_language_has_every_message_with_its_placeholders(source):
    shipped = [path.stem for path in locale.FOLDER.glob("*.po")]
    assert {"de", "es", "fr"} <= set(shipped)
    assert [(name, fault) for name in shipped for fault in catalogues.faults(catalogues.read(name), source)] == []


def test_an_update_keeps_translations_and_names_what_is_missing_or_wrong(dutch, source):
    catalogues.update("nl", source)
    catalogue = catalogues.read("nl")
    missing = list(catalogues.faults(catalogue, source))
    assert len(missing) == len(source) - len(DUTCH) and f"missing: {Reason.NOT_FOUND.advice}" in missing
    catalogue["last worked %(day)s"].string = "werkte op %(dag)s"
    catalogue["The redirect leads to {url}"].string = "Het leidt elders heen"
    catalogue["broken"].string = '"kapot"'
    assert set(catalogues.faults(catalogue, source)) - set(missing) == {
        "straight quotation mark: broken",
        "placeholders differ: last worked %(day)s",
        "placeholders differ: The redirect leads to {url}",
    }


@pytest.mark.parametrize("setting", ["portal", "source", "custodian"])
def test_mail_and_the_custodians_page_are_in_the_custodians_language(dutch, office, setting):  # noqa: F811
    office.portal.configure(server={"public_url": "https://links.portal.example"})
    if setting == "portal":
        office.portal.configure(language="nl-BE", custodians=[{"address": ROADS, "language": "en"}])
    if setting == "custodian":
        office.portal.configure(custodians=[{"address": RIVERS, "language": "nl"}])
    office.load(A, B, **({"language": "nl"} if setting == "source" else {}))
    office.load(row(C), custodian=ROADS, name="roads")
    detail = message("bad_redirect", url="https://a.example/?token=hush")
    office.break_by(3, A, B, C, how=Verdict(Reason.NOT_FOUND.outcome, Reason.NOT_FOUND, detail))
    rivers, roads = office.notify(3)
    assert (rivers["Subject"], rivers["Content-Language"]) == ("2 links zijn kapot", "nl")
    assert roads["Subject"] == "1 link to your data is broken"
    assert "Hier staat niets." in html_of(rivers) and "leidt naar https://a.example/?token=***" in text_of(rivers)
    with visiting(office.portal, 3, headers={"Accept-Language": "en"}) as client:
        page = client.get(signed_link(rivers, "/custodian")).text
    assert '<html lang="nl">' in page and "Controleer nu" in page and "Hier staat niets." in page


def test_an_operators_own_words_win_over_a_translation(dutch, office, tmp_path):  # noqa: F811
    (tmp_path / "words.txt").write_text('{% set explanations = {"not_found": "100% weg."} %}')
    office.portal.configure(language="nl", mail={"templates": "."})
    office.load(A)
    office.break_by(3, A)
    assert "100% weg." in office.one(3)


def test_pages_follow_the_browser_and_the_api_stays_english(dutch, portal):
    with visiting(portal) as client:
        for accepted, heading in (
            ("xx, en;q=0.4, nl-NL;q=0.8", "Hoe snel"),
            ("nl;q=0, xx", "How fast"),
            ("", "How fast"),
        ):
            assert heading in client.get("/about", headers={"Accept-Language": accepted}).text
    portal.configure(language="nl")
    portal.load([A])
    portal.observe(0, {A: "not_found"})
    with visiting(portal, headers=BEARER) as client:
        assert "Hoe snel" in client.get("/about").text
        assert Reason.NOT_FOUND.explanation in client.get("/api/links/1").text


def test_a_badge_takes_a_language_and_the_script_follows_its_page(dutch, portal, web):
    portal.load([A])
    portal.observe(0, {A: "ok"})
    today = portal.settings.clock()().date()
    with locale.use_language("nl"):
        worked = f"werkte op {locale.localised(today)}"
    assert str(today) not in worked
    with serving(portal) as site, chromium() as browser:
        page = browser.new_page()
        assert page.request.get(f"{site}/badge.json?record=r0&lang=nl").json()["message"] == worked
        assert worked in page.request.get(f"{site}/badge.svg?record=r0&lang=nl").text()
        page.goto(
            web.url("/", Reply(f'<html lang="nl-NL"><script src="{site}/badges.js"></script><a href="{A}">a</a>'))
        )
        page.get_by_text(worked).wait_for()
        page.evaluate("document.documentElement.lang = 'en'")
        page.get_by_text(f"last worked {today}").wait_for()
        assert page.locator(".linkhealth-badge").count() == 1


def test_shares_and_the_sizes_in_stored_messages_have_the_languages_separators(dutch):
    with locale.use_language("nl"):
        assert percent(0.9876) == "98,7%"
        assert "12.345 to 1.000" in translated(Notice.SHRUNK.message(old=12345, new=1000))


def test_values_in_a_sentence_are_escaped_masked_and_localised(dutch, portal):
    template = environment(portal.settings).from_string("{% trans %}{{ n }} at {{ url }}{% endtrans %}")
    with locale.use_language("nl"):
        assert (
            template.render(n=12345, url="<a> https://a.example/?key=hush")
            == "12.345 at &lt;a&gt; https://a.example/?key=***"
        )

"""Every page, in a made-up language that puts each translated sentence in brackets. Words outside them are unmarked."""

import re
from html.parser import HTMLParser

import pytest
from babel.messages.catalog import Catalog
from babel.messages.pofile import write_po
from jinja2 import nodes

from linkhealth import locale
from linkhealth.domain.enums import Outcome, Protocol
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Verdict
from linkhealth.web.rendering import environment
from tests import catalogues
from tests.support.desk import BEARER, form_key, sign_in, visiting

LANGUAGE = "ja"  # its dates have no Latin letters
URLS = [f"http://files.example/data/{n}.zip" for n in range(1, 6)]
CAUSE = "folder http://files.example/data/"
PAGES = f"""
    / /publishers /incidents /incident?cause={CAUSE.replace(" ", "+")} /incident?cause=host+none.example /links
    /links?q=1&health=broken&role=download /links?view=unverifiable /links/1 /links/2 /links/3 /links/4 /links/5
    /links/99 /records /records?state=marked /records/1 /decisions /activity /activity/1 /repairs /repairs/groups/1
    /repairs/suggestions /repairs/notices /changes /changes/preview /sources /runs /access /report /report.html /mail
    /about /sign-in /nowhere
""".split()
# Addresses, this test's data (a name with a digit, a title, a place in a file) and technical names stay as they are.
UNTRANSLATED = re.compile(rf"\S*(\d|://|\.example)\S*|\b(Dataset|line|linkhealth|API|UTC|{'|'.join(Protocol)})\b")


class Words(HTMLParser):
    """Collects what a person reads or hears on a page."""

    def __init__(self, html):
        super().__init__()
        self.text, self.labels = "", []
        self.feed(re.sub(r"<(style|pre|code)\b.*?</\1>", "", html, flags=re.S))

    def handle_starttag(self, tag, attrs):
        read = ("alt", "title", "placeholder", "aria-label", "data-label", "data-text")
        self.labels += [value for name, value in attrs if name in read]

    def handle_data(self, data):
        self.text += f"\n{data}"

    def unmarked(self):
        text, found = "\n".join([self.text, *self.labels]), True
        while found:
            text, found = re.subn("⟦[^⟦⟧]*⟧", "\n", text)
        return {line.strip() for line in UNTRANSLATED.sub("", text).splitlines() if re.search("[A-Za-z]{2}", line)}


@pytest.fixture
def bracketed(tmp_path, monkeypatch):
    catalogue = Catalog(LANGUAGE, fuzzy=False)
    for message in filter(lambda message: message.id, catalogues.extracted()):
        string = (f"⟦{message.id[1]}⟧",) if message.pluralizable else f"⟦{message.id}⟧"
        catalogue.add(message.id, string, context=message.context)
    with (tmp_path / f"{LANGUAGE}.po").open("wb") as file:
        write_po(file, catalogue)
    monkeypatch.setattr(locale, "FOLDER", tmp_path)
    locale.languages.cache_clear()
    yield
    locale.languages.cache_clear()


def test_no_page_notice_or_error_of_the_desk_has_unmarked_text(bracketed, portal):
    mail = {"smtp_url": "smtp://127.0.0.1:1", "sender": "links@portal.example"}
    portal.configure(health={"decide_after_days": 1}, mail=mail, server={"public_url": "http://127.0.0.1"})
    portal.load(URLS, name="s1", custodian="data@portal.example")
    portal.observe(0, dict.fromkeys(URLS, "ok"))
    mendable = Verdict(Outcome.FAILED, Reason.NOT_FOUND, repair=Repair(RepairKind.HTTPS, "http://", "https://"))
    for day in (1, 2, 3):
        portal.observe(day, dict(zip(URLS, [mendable, "not_found", "not_found", "needs_login"], strict=False)))
    forms = [
        ("/actions", {"kind": "relocate", "links": 3, "new_url": "https://new.example/3.zip"}),
        ("/actions", {"kind": "relocate", "links": 2, "new_url": "no1"}),
        ("/actions", {"kind": "remove", "links": 2}),
        ("/actions", {"kind": "snooze", "links": 4, "days": 3}),
        ("/actions", {"kind": "retire", "links": 5}),
        ("/actions/3/undo", {}),
        ("/actions", {"kind": "snooze", "links": [3, 4], "days": 5}),
        ("/notes", {"cause": CAUSE, "text": "n1"}),
        ("/moves", {"old_prefix": "http://files.example/", "new_prefix": "http://new.example/"}),
        ("/access/tokens", {"name": "t1"}),
        ("/access/tokens", {"name": "t1"}),
    ]
    with visiting(portal, 5, headers={"Accept-Language": LANGUAGE}) as client:
        sign_in(client, "c1")
        answers = [client.post(path, data={**fields, "form_key": form_key(client)}) for path, fields in forms]
        answers += map(client.get, PAGES)
        assert client.get("/api/links/99", headers=BEARER).json() == {"detail": "There is no such link."}
    assert all(f'lang="{LANGUAGE}"' in answer.text for answer in answers)
    assert {text: answer.url.path for answer in answers for text in Words(answer.text).unmarked()} == {}


def test_no_template_has_unmarked_text_in_any_branch(portal):
    templates, unmarked = environment(portal.settings), {}
    for name in set(templates.list_templates(["html"])) - {"api.html"}:
        tree = templates.parse(templates.loader.get_source(templates, name)[0])
        if found := Words(" ".join(node.data for node in tree.find_all(nodes.TemplateData))).unmarked():
            unmarked[name] = found
    assert unmarked == {}

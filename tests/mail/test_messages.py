"""What a digest says, and how."""

import csv
import io
from zipfile import ZipFile

import pytest
from selectolax.lexbor import LexborHTMLParser

from linkhealth.domain.enums import Outcome
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair, RepairKind
from linkhealth.domain.verdicts import Evidence, Verdict
from linkhealth.mail.messages import Attachment
from tests.mail.office import A, B, row
from tests.support.smtp import html_of, text_of


def table_of(message):
    (attached,) = message.iter_attachments()
    return list(csv.DictReader(io.StringIO(attached.get_content().removeprefix("\ufeff"))))


def test_a_digest_has_all_that_it_takes_to_mend_a_link(each_office):
    old = "http://files.example/data/a.zip"
    evidence, repair = Evidence(f"curl -r 0-4095 {old}"), Repair(RepairKind.HTTPS, "http://", "https://")
    each_office.load(row(old, title="Flüsse und Seen", record="lakes-7"))
    each_office.mend(0, old)
    each_office.break_by(3, old, how=Verdict(Outcome.FAILED, Reason.NOT_FOUND, "HTTP 410", (), evidence, repair=repair))
    (message,) = each_office.notify(3)
    last_ok = each_office.portal.column("last_ok_at")[0][:10]
    wanted = ["Flüsse und Seen", "lakes-7", old, last_ok, "HTTP 410", evidence.curl, A]
    wanted += ["Moved or removed", Reason.NOT_FOUND.explanation, Reason.NOT_FOUND.advice]
    for body in (text_of(message), LexborHTMLParser(html_of(message)).text()):
        assert [words for words in wanted if words not in body] == []
    assert message["Auto-Submitted"] == "auto-generated" and message.raw.isascii()
    assert list(message.iter_attachments()) == []


def test_a_long_list_is_cut_short_without_hiding_small_incidents_and_attached_whole(office):
    many, lone = [f"{A}?n={n}" for n in range(40)], "https://other.example/lone.zip"
    office.portal.configure(mail={"links_in_body": 5})
    office.load(*(row(url, title="=1+1") for url in many), lone)
    office.break_by(3, *many, lone)
    (message,) = office.notify(3)
    text = text_of(message)
    assert text.count("  * ") == 5 and lone in text and "36 more" in text
    table = table_of(message)
    assert [each["url"] for each in table] == [*many, lone]
    assert (table[0]["title"], table[0]["explanation"]) == ("'=1+1", Reason.NOT_FOUND.explanation)


def test_a_very_long_list_is_zipped():
    table = "a,b\r\n" * 300_000
    attachment = Attachment.of_table("links", table)
    assert attachment.name == "links.zip"
    assert ZipFile(io.BytesIO(attachment.content)).read("links.csv").decode("utf-8-sig") == table


def test_text_from_records_adds_no_header_markup_or_script(office):
    title = 'Lakes\r\nBcc: other@agency.example\r\n.\r\n\u2028<img src=x> {{ 7 * 7 }} "'
    quoted = 'https://files.example/a.zip?"><b>x'
    office.load(row(quoted, title=title, record="<i>"))
    office.describe_records(landing_page="javascript:alert(1)")
    office.break_by(3, quoted, how=Verdict(Outcome.FAILED, Reason.NOT_FOUND, "<script>\ud800"))
    (message,) = office.notify(3)
    page = LexborHTMLParser(html_of(message))
    assert message["Bcc"] is None and len(message.recipients) == 1
    assert page.css("img, script, i") == []
    assert [link.attributes["href"] for link in page.css("a")] == [quoted]
    assert "Lakes Bcc: other@agency.example . <img src=x> {{ 7 * 7 }}" in text_of(message)


def test_secrets_in_urls_are_masked_everywhere(office):
    urls = ["https://me:hush@files.example/a.zip", "https://files.example/b.zip?token=hush"]
    office.portal.configure(mail={"links_in_body": 1, "curators": "curators@portal.example"})
    office.load(*urls)
    office.describe_records(landing_page=urls[1])
    office.break_by(3, *urls, how=Verdict(Outcome.FAILED, Reason.EMPTY, urls[0], (), Evidence(f"curl '{urls[1]}'")))
    messages = office.notify(3)
    assert len(messages) == 2
    for message in messages:
        everything = f"{text_of(message)} {html_of(message)} {table_of(message)}"
        assert "hush" not in everything and "token=***" in everything


def test_an_operator_can_translate_a_digest(office, tmp_path):
    (folder := tmp_path / "german").mkdir()
    (folder / "custodian_subject.txt").write_text("{{ new.count }} Verknüpfungen\r\nsind defekt\r\n", "utf-8-sig")
    (folder / "words.txt").write_text('{% set explanations = {"not_found": "Da ist <nichts>."} %}', "utf-8")
    office.portal.configure(mail={"templates": "german", "links_in_body": 1, "sender_name": "Geoportal Süd, Daten"})
    office.load(A, B)
    office.break_by(3, A, B)
    (message,) = office.notify(3)
    assert message["Subject"] == "2 Verknüpfungen sind defekt"
    assert message["From"].addresses[0].display_name == "Geoportal Süd, Daten"
    assert "Da ist <nichts>." in text_of(message) and "Da ist &lt;nichts&gt;." in html_of(message)
    assert table_of(message)[0]["explanation"] == "Da ist <nichts>."


@pytest.mark.parametrize(
    ("template", "complaint"),
    [(b"{% if %}", "line 1"), (b"{{ nonesuch }}", "nonesuch"), ("Grüße".encode("cp1252"), "UTF-8")],
)
def test_a_faulty_template_is_named_and_loses_no_mail(office, tmp_path, template, complaint):
    (tmp_path / "custodian.txt").write_bytes(template)
    office.portal.configure(mail={"templates": "."})
    office.load(A)
    office.break_by(3, A)
    assert office.notify(3, exit_code=2) == []
    assert "custodian.txt" in office.said.stderr and complaint in office.said.stderr
    (tmp_path / "custodian.txt").unlink()
    assert A in office.one(3)

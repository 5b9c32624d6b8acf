"""Writes digests as mail messages and webhook payloads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from ada_url import URL
from sqlalchemy import Connection

from linkhealth.domain.masking import has_secret, mask
from linkhealth.domain.period import Period
from linkhealth.domain.text import translated
from linkhealth.locale import localised, use_language
from linkhealth.mail.digests import Digest
from linkhealth.mail.events import Event, Topic
from linkhealth.mail.messages import Attachment, MailMessage
from linkhealth.mail.templating import Templates
from linkhealth.mail.tokens import PAGE_PATH, UNSUBSCRIBE_PATH, Tokens
from linkhealth.mail.views import ShownIncident, ShownLink, Viewer, by_incident, one_line
from linkhealth.report.export import csv_cell, csv_chunks
from linkhealth.report.period import build_period_report
from linkhealth.report.rendering import as_html, as_text, title
from linkhealth.settings import Settings
from linkhealth.settings.custodians import languages_for
from linkhealth.settings.mail import Mail
from linkhealth.store.link_view import LinkView
from linkhealth.store.outbox import signing_key

MOST_IN_WEBHOOK = 1000  # the limit on events of each topic
_LONGEST_DETAIL = 2000
_LINK_COLUMNS = (
    *("source", "record", "title", "url", "layer", "role", "health", "last_ok", "reason", "explanation", "advice"),
    *("detail", "reproduce", "repair_url", "repair_layer"),
)


class TopicNote(NamedTuple):
    subject: str
    detail: str


@dataclass(frozen=True, slots=True)
class Part:
    """One topic of the curators' digest. It has links or notes."""

    topic: Topic
    count: int
    incidents: Sequence[ShownIncident]
    notes: Sequence[TopicNote]
    left_out: int


class Composer:
    def __init__(self, connection: Connection, settings: Settings, mail: Mail, now: datetime) -> None:
        self._settings, self._mail, self._now, self._zone = settings, mail, now, settings.calendar.zone
        self._tokens = Tokens(signing_key(connection))
        self._public_url = URL(url).href.rstrip("/") if (url := settings.server.public_url) else None
        self._templates = Templates(mail)

    def to_custodian(self, connection: Connection, digest: Digest) -> MailMessage:
        links = digest.new + digest.reminded + digest.recovered + [change.link for change in digest.changes]
        sources = Counter(link.source for link in links)
        with use_language(
            *languages_for(self._settings, digest.address, max(sorted(sources), key=sources.__getitem__))
        ):
            return self._to_custodian(connection, digest)

    def _to_custodian(self, connection: Connection, digest: Digest) -> MailMessage:
        broken, room = digest.new + digest.reminded, self._mail.links_in_body
        viewer = Viewer(connection, self._zone, broken, digest.address)
        new = viewer.listing(digest.new, room)
        reminded = viewer.listing(digest.reminded, max(room - len(digest.new), 1 + room // 3))
        recovered = [viewer.link(link) for link in digest.recovered[:room]]
        lists = {"new": digest.new, "reminder": digest.reminded, "recovered": digest.recovered}
        is_retraction = any(change.is_retracted for change in digest.changes)
        news, of_changes = ("retraction", "retraction") if is_retraction else ("change", "changes")
        lists[news] = [change.link for change in digest.changes]
        to_change = [viewer.link(link) for link in lists[news][:room]]
        attachment = None
        if new.left_out or reminded.left_out or max(len(digest.recovered), len(digest.changes)) > room:
            rows = ((news, *self._cells(link)) for news, links in lists.items() for link in _in_order(viewer, links))
            attachment = self._table(("news", *_LINK_COLUMNS), rows)
        expires = self._now + timedelta(self._mail.page_days)
        unsubscribe_url = self._signed(UNSUBSCRIBE_PATH, self._tokens.for_unsubscribing(digest.address))
        parts = self._render(
            of_changes if to_change else "incident" if digest.message else "custodian",
            message=digest.message and digest.message._replace(text=mask(digest.message.text)),
            address=digest.address,
            new=new,
            reminded=reminded,
            is_last_reminder=digest.is_last_reminder,
            recovered=recovered,
            to_change=to_change,
            to_change_count=len(digest.changes),
            has_mask=any(has_secret(f"{link.url} {link.repair_url}") for link in broken + lists[news]),
            all_is_well=digest.all_is_well,
            recovered_count=len(digest.recovered),
            attachment=attachment and attachment.name,
            page_url=self._signed(PAGE_PATH, self._tokens.for_page(digest.address, expires)),
            page_expires=expires.astimezone(self._zone).date(),
            unsubscribe_url=unsubscribe_url,
        )
        return MailMessage(digest.address, *parts, attachment, unsubscribe_url)

    def to_curators(self, connection: Connection, address: str, events: Sequence[Event]) -> MailMessage:
        viewer, room = Viewer(connection, self._zone, _links(events)), 1 + (self._mail.links_in_body - 1) // 3
        parts = []
        for topic, some in _by_topic(events):
            listing = viewer.listing(_links(some), room)
            notes = [_note(event) for event in some[:room] if not event.link]
            left_out = listing.left_out if listing.count else len(some) - len(notes)
            parts.append(Part(topic, len(some), listing.incidents, notes, left_out))
        attachment = None
        if any(part.left_out for part in parts):
            columns = ("topic", "subject", *_LINK_COLUMNS)
            rows = (self._fields(viewer, event) for event in events)
            attachment = self._table(columns, ([row.get(column) for column in columns] for row in rows))
        return MailMessage(
            address, *self._render("curators", parts=parts, attachment=attachment and attachment.name), attachment
        )

    def report(self, connection: Connection, address: str, period: Period) -> MailMessage | None:
        """The period report, unless it is empty. It is attached as well, since mail programs drop its charts."""
        report = build_period_report(connection, self._settings, self._now, period)
        if report.is_empty:
            return None
        html = as_html(report)
        attachment = Attachment(f"link-health-{period.first:%Y-%m}.html", html.encode())
        return MailMessage(address, title(report), as_text(report), html, attachment)

    def to_webhook(self, connection: Connection, events: Sequence[Event]) -> dict[str, object]:
        """The webhook's payload. Chat services obey markup in its `text`, so that field quotes no record."""
        topics = _by_topic(events)
        shown = [event for _, some in topics for event in some[:MOST_IN_WEBHOOK]]
        viewer = Viewer(connection, self._zone, _links(shown))
        lines = [f"{self._templates.word('topics', topic, topic)}: {localised(len(some))}" for topic, some in topics]
        return {
            "text": "\n".join([*lines, self._public_url or ""]).strip(),
            "counts": {topic: len(some) for topic, some in topics},
            "events": [self._fields(viewer, event) for event in shown],
        }

    def _fields(self, viewer: Viewer, event: Event) -> dict[str, object]:
        if event.link is None:
            return {"topic": event.topic, **_note(event)._asdict()}
        return {"topic": event.topic, **dict(zip(_LINK_COLUMNS, self._cells(viewer.link(event.link)), strict=True))}

    def _cells(self, link: ShownLink) -> list[object]:
        values: dict[str, object] = link._asdict() | {"last_ok": link.last_ok and link.last_ok.isoformat()}
        if reason := link.reason:
            values["explanation"] = self._templates.word("explanations", reason, reason.explanation)
            values["advice"] = self._templates.word("advice", reason, reason.advice)
        return [values.get(column) for column in _LINK_COLUMNS]

    def _table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Attachment:
        text = "".join(csv_chunks(columns, rows, csv_cell))
        return Attachment.of_table(f"links-{self._now.astimezone(self._zone):%Y-%m-%d}", text)

    def _signed(self, path: str, token: str) -> str | None:
        return self._public_url and f"{self._public_url}{path}?token={token}"

    def _render(self, name: str, **values: object) -> tuple[str, str, str]:
        values |= {"portal": self._mail.from_name, "public_url": self._public_url}
        values["contact"] = self._mail.curators or self._mail.sender
        subject, text, html = (self._templates.fill(name + part, values) for part in ("_subject.txt", ".txt", ".html"))
        return one_line(subject), text.strip() + "\n", html


def _links(events: Iterable[Event]) -> list[LinkView]:
    return [event.link for event in events if event.link]


def _by_topic(events: Sequence[Event]) -> list[tuple[Topic, list[Event]]]:
    return [(topic, list(some)) for topic, some in groupby(events, lambda event: event.topic)]


def _note(event: Event) -> TopicNote:
    return TopicNote(one_line(event.subject), one_line(translated(event.detail), _LONGEST_DETAIL))


def _in_order(viewer: Viewer, links: Sequence[LinkView]) -> Iterator[ShownLink]:
    return (viewer.link(link) for group in by_incident(links) for link in group)

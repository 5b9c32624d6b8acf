"""What curators should hear of, by mail or webhook."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection

from linkhealth.domain.enums import DISTRIBUTION_ROLES, Health
from linkhealth.locale import N_
from linkhealth.mail.digests import FRESH_FOR
from linkhealth.mail.planner import MailPlanner
from linkhealth.settings import Settings
from linkhealth.settings.mail import clean_email
from linkhealth.store.filters import LinkFilter, View
from linkhealth.store.link_lists import link_ids
from linkhealth.store.link_view import LinkView
from linkhealth.store.mail_links import curators_links
from linkhealth.store.proposals import open_proposals
from linkhealth.store.scope import source_names
from linkhealth.store.status import failed_runs

_ALL = 2**31 - 1
_RUNS_LOOKED_AT = timedelta(weeks=2)


class Topic(StrEnum):
    """The digest's topics, in order. The values are public: the webhook and the templates use them."""

    FAILED_RUN = "failed_run"
    HELD = "held"
    PROPOSAL = "proposal"
    OWN_HOST = "own_host"
    NOBODY_TO_TELL = "nobody_to_tell"
    HANDED_OVER = "handed_over"
    DECISION_DUE = "decision_due"
    FAILING = "failing"
    DOCUMENTATION = "documentation"
    UNVERIFIABLE = "unverifiable"
    REFUSED = "refused"
    UNSUBSCRIBED = "unsubscribed"
    BAD_ADDRESS = "bad_address"
    NO_CUSTODIAN = "no_custodian"


class Event(NamedTuple):
    """An event is reported once for each episode. It is about a link, or else has a subject."""

    topic: Topic
    key: str
    episode: str
    link: LinkView | None = None
    subject: str = ""
    detail: str = ""


def current_events(connection: Connection, settings: Settings, planner: MailPlanner) -> list[Event]:
    """Every event that holds now, whether or not it has been reported."""
    events = [
        *_about_links(connection, settings, planner),
        *_about_mail(planner),
        *_about_the_portal(connection, settings, planner),
    ]
    place = {topic: n for n, topic in enumerate(Topic)}
    return sorted(events, key=lambda event: place[event.topic])


def _about_links(connection: Connection, settings: Settings, planner: MailPlanner) -> Iterator[Event]:
    due = set(link_ids(connection, settings, planner.now, LinkFilter(view=View.DECISIONS)))
    named = set()
    for link in curators_links(connection, planner.now):
        for topic in (_topic_of(link, planner), Topic.DECISION_DUE if link.id in due else None):
            if topic:
                yield Event(topic, f"{topic} {link.target_id}", str(link.last_ok_at), link)
        source = settings.source(link.source)
        named |= {link.custodian, link.contact if source and source.write_to_record_contacts else None}
    named |= {source.custodian for source in settings.sources}
    for text in sorted(filter(None, named)):
        if not clean_email(text):
            yield _plain(Topic.BAD_ADDRESS, text)


def _topic_of(link: LinkView, planner: MailPlanner) -> Topic | None:
    if link.health == Health.UNVERIFIABLE:
        return Topic.UNVERIFIABLE
    if link.last_checked_at is None or planner.now - link.last_checked_at > FRESH_FOR:
        return None
    if link.role not in DISTRIBUTION_ROLES and not planner.directory.address(link):
        return Topic.DOCUMENTATION if link.health == Health.BROKEN else None
    if link.health == Health.FAILING:
        return Topic.FAILING
    if link.own:
        return Topic.OWN_HOST
    address = planner.directory.address(link)
    if address is None or address in planner.unsubscribed or planner.is_refused(address):
        return Topic.NOBODY_TO_TELL
    # A broken link is still reported as failing, if no digest was sent while it was failing.
    return Topic.HANDED_OVER if planner.recipient_state(address).is_handed_over(link) else Topic.FAILING


def _about_mail(planner: MailPlanner) -> Iterator[Event]:
    for address in sorted(planner.digests):
        if planner.is_held(address):
            yield _plain(Topic.HELD, address, planner.last_sent.get(address))
    for message in planner.waiting.values():
        if message.refused:
            yield _plain(
                Topic.REFUSED, message.recipient, planner.last_sent.get(message.recipient), message.error or ""
            )
    for address, (at, curator) in planner.unsubscribed.items():
        if curator is None:
            yield _plain(Topic.UNSUBSCRIBED, address, at)


def _about_the_portal(connection: Connection, settings: Settings, planner: MailPlanner) -> Iterator[Event]:
    for name in source_names(connection).values():
        source = settings.source(name)
        if not (source and source.custodian):
            yield _plain(Topic.NO_CUSTODIAN, name)
    dead_before = planner.now - timedelta(days=1, minutes=settings.crawl.max_minutes)
    for run in failed_runs(connection, planner.now - _RUNS_LOOKED_AT, dead_before):
        subject = f"{run.kind}, {run.started_at.astimezone(settings.calendar.zone):%Y-%m-%d %H:%M}"
        yield Event(Topic.FAILED_RUN, f"run {run.id}", "", None, subject, run.problem or N_("It never ended."))
    for proposal in open_proposals(connection, _ALL):
        detail = f"{proposal.old_url} → {proposal.url} ({proposal.proposed_by}) {proposal.note}"
        yield Event(Topic.PROPOSAL, f"proposal {proposal.id}", str(proposal.proposed_at), None, proposal.title, detail)


def _plain(topic: Topic, subject: str, episode: object = "", detail: str = "") -> Event:
    key = blake2b(subject.encode(), digest_size=12).hexdigest()  # a subject may be too long to index
    return Event(topic, f"{topic} {key}", str(episode), None, subject, detail)

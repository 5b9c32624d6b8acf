"""The crawl, as commands, flows and pages call it."""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime

from linkhealth.crawl.budget import Budget, NightBudget
from linkhealth.crawl.crawler import GRACE_SECONDS, Crawler
from linkhealth.crawl.options import CrawlOptions
from linkhealth.crawl.scope import CrawlKind, CrawlScope, CrawlSummary
from linkhealth.crawl.writer import CrawlWriter
from linkhealth.domain.enums import Outcome
from linkhealth.domain.host_trouble import HostTrouble
from linkhealth.errors import UsageError
from linkhealth.logs import RequestLog
from linkhealth.net import event_loop
from linkhealth.progress import Progress, no_progress
from linkhealth.services.context import Context
from linkhealth.settings import Settings
from linkhealth.store import queue
from linkhealth.store.check_requests import mark_requested
from linkhealth.store.clock_jumps import check_clock
from linkhealth.store.database import Database
from linkhealth.store.hosts import paused_hosts, troubled_hosts, worked_at_last_visit
from linkhealth.store.leases import live_crawls
from linkhealth.store.listings import pages_by_host
from linkhealth.store.retention import after_run
from linkhealth.store.runs import RunKind, recorded_run
from linkhealth.store.sources import source_id
from linkhealth.tuning import relaxed_gc

MOST_TARGETS_WITHOUT_CONTACT = 1000
MOST_HOSTS_AT_ONCE = 1000
MANUAL_SOURCE = "manual"  # holds the URLs that were checked though no record has them

_KINDS = {CrawlKind.CONFIRM: RunKind.CONFIRM, CrawlKind.REQUESTED: RunKind.ON_DEMAND}
_WAITS_FOR_NETWORK = (4, 16, 64)  # times retry_wait
_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


def crawl(
    context: Context,
    scope: CrawlScope = CrawlScope(),  # noqa: B008 (it is frozen)
    *,
    progress: Progress = no_progress,
    stop: threading.Event | None = None,
) -> CrawlSummary:
    """Check what the scope selects, storing results as they come. At a limit or at `stop`, the rest stays due."""
    database, settings, clock, began = context.database, context.settings, context.clock, time.monotonic()
    selection, counts = select_work(context, scope)
    with database.read() as connection:
        worked = worked_at_last_visit(connection)
    seconds, limit_name = _time_allowed(settings, scope, clock())
    options = CrawlOptions(
        selection=selection,
        counts=counts,
        worked=worked,
        troubles=_troubles(database, scope),
        network_is_fine=scope.network_is_fine,
        hosts_at_once=_hosts_at_once(settings),
        workers=settings.schedule.shards if scope.nightly else 1,
        budget=_budget(context, scope),
        deadline=began + seconds,
        deadline_name=limit_name,
        stop=stop or threading.Event(),
        progress=progress,
    )
    with recorded_run(database, _KINDS.get(scope.kind, RunKind.CRAWL), clock) as run, ExitStack() as stack:
        stack.enter_context(relaxed_gc())
        writer = stack.enter_context(closing(CrawlWriter(database, settings, clock, run.id)))
        log_path = settings.crawl.request_log
        request_log = stack.enter_context(closing(RequestLog(log_path, run.id))) if log_path else None
        summary = event_loop.run(_crawl_through_outages(context, scope, options, writer, request_log))
        _count_unchecked(database, selection, counts, summary)
        summary.seconds = time.monotonic() - began
        run.problem = summary.problem
        run.summary = {"checked": summary.checked, "requests": summary.requests}
        run.summary |= {outcome.value: count for outcome, count in summary.outcomes.items()}
        run.summary |= {"left_due": summary.left_due, "stopped_by": summary.stopped_by}
        if not summary.was_interrupted:
            after_run(database, settings, clock())
    return summary


def select_work(context: Context, scope: CrawlScope) -> tuple[queue.Selection, dict[str, int]]:
    """The scope's targets, and how many each host has. Raises UsageError if they may not be crawled."""
    check_clock(context.database, context.settings, context.clock())
    selection = _selection(context, scope)
    counts = _counts(context.database, scope, selection)
    _require_contact(context.settings, sum(counts.values()))
    return selection, counts


def request_urls(context: Context, urls: Sequence[str]) -> CrawlScope:
    """Ask for these URLs to be checked now. One that no record has is given a record of its own."""
    from linkhealth.records.raw import RawLink, RawRecord
    from linkhealth.services.ingest import put_records

    database = context.database
    ids: list[int] = []
    for url in map(str.strip, urls):
        if not (found := _targets_of(database, url)):
            put_records(context, MANUAL_SOURCE, [RawRecord(url, url, [RawLink(url, "--only")])])
            found = _targets_of(database, url)
        if all(found.values()):
            raise UsageError(f"{url} is excluded in the settings." if found else f"{url} is not one URL.")
        ids += found
    with database.write() as connection:
        mark_requested(connection, ids)
    return CrawlScope(CrawlKind.REQUESTED, target_ids=ids)


async def _crawl_through_outages(
    context: Context, scope: CrawlScope, options: CrawlOptions, writer: CrawlWriter, request_log: RequestLog | None
) -> CrawlSummary:
    """If the network worked and is then lost, wait and start again. A new crawler forgets what the outage taught.

    All the crawlers run in one event loop, as the writer and the budget that they share are bound to it.
    """
    database, settings, summary = context.database, context.settings, CrawlSummary()
    waits = [] if scope.kind is CrawlKind.REQUESTED else [n * settings.crawl.retry_wait for n in _WAITS_FOR_NETWORK]
    while True:
        crawler = Crawler(settings, writer, options, request_log)
        last = await crawler.run()
        summary = replace(last, outcomes=summary.outcomes + last.outcomes, requests=summary.requests + last.requests)
        may_return = crawler.has_lost_network and summary.outcomes[Outcome.OK]
        if not (may_return and waits) or options.stop.is_set() or time.monotonic() + waits[0] >= options.deadline:
            return summary
        log.warning("Paused, since %s. Trying again in %d s.", summary.problem, waits[0])
        until = time.monotonic() + waits.pop(0)
        while (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _POLL_SECONDS))
            if options.stop.is_set():
                return replace(summary, was_interrupted=True)
        counts = _counts(database, scope, options.selection)
        with database.read() as connection:  # a first crawl has only now learnt which hosts work
            worked = options.worked | worked_at_last_visit(connection)
        options = replace(options, counts=counts, worked=worked, troubles=_troubles(database, scope))


def _counts(database: Database, scope: CrawlScope, selection: queue.Selection) -> dict[str, int]:
    with database.read() as connection:
        counts = queue.count_by_host(connection, selection)
        if scope.kind is CrawlKind.DUE and not (scope.source or scope.target_ids):  # listings are read every night
            counts = dict.fromkeys(pages_by_host(connection, selection.due_by), 0) | counts
    return counts


def _troubles(database: Database, scope: CrawlScope) -> dict[str, HostTrouble]:
    with database.read() as connection:
        return {} if scope.kind is CrawlKind.REQUESTED or scope.source else troubled_hosts(connection)


def _count_unchecked(
    database: Database, selection: queue.Selection, counts: dict[str, int], summary: CrawlSummary
) -> None:
    rest = sum(counts.values()) - summary.checked
    if rest > 0 or summary.stopped_by or summary.was_interrupted or summary.problem:  # widening may have added more
        with database.read() as connection:
            left = {host: n for host, n in queue.count_by_host(connection, selection).items() if host in counts}
            summary.paused_hosts = len(paused_hosts(connection, selection.clock()) & left.keys())
        summary.left_due = sum(left.values())
        summary.checked_by_others = max(rest - summary.left_due, 0)


def _targets_of(database: Database, url: str) -> dict[int, bool]:
    with database.read() as connection:
        return queue.targets_of_url(connection, url)


def _selection(context: Context, scope: CrawlScope) -> queue.Selection:
    database, settings, clock, now = context.database, context.settings, context.clock, context.clock()
    with database.read() as connection:  # what a crawl beside us has checked already is not checked again
        since = min([now, *(live.started_at for live in live_crawls(connection) if live.kind is RunKind.CRAWL)])
    selection = queue.Selection(clock, since, ids=scope.target_ids, requested=scope.kind is CrawlKind.REQUESTED)
    if scope.source:
        selection = replace(selection, source_id=source_id(database, scope.source))
    today = settings.calendar.day(now)
    if scope.kind is CrawlKind.CONFIRM:
        return replace(selection, troubled_since=settings.calendar.opening(today))
    return replace(selection, due_by=today) if scope.kind is CrawlKind.DUE else selection


def _require_contact(settings: Settings, total: int) -> None:
    if min(total, settings.crawl.max_checks or total) > MOST_TARGETS_WITHOUT_CONTACT and not settings.identity.contact:
        raise UsageError(
            f"A crawl of {total:,} targets needs a contact, so that the hosts' owners can reach you. "
            "Set contact under [identity], or LINKHEALTH_IDENTITY__CONTACT."
        )


def _budget(context: Context, scope: CrawlScope) -> Budget:
    limit, calendar = context.settings.crawl.max_checks, context.settings.calendar
    if limit and scope.nightly:
        opening = calendar.opening(calendar.day(context.clock()))
        return NightBudget(limit, context.settings.schedule.shards, context.database, opening)
    return Budget(limit)


def _time_allowed(settings: Settings, scope: CrawlScope, now: datetime) -> tuple[float, str]:
    limits = [(settings.crawl.max_minutes * 60, "max_minutes")]
    if scope.within_window:
        left = settings.calendar.closing(settings.calendar.day(now)) - now
        limits.append((left.total_seconds() - GRACE_SECONDS, "the window"))
    return min(limits)


def _hosts_at_once(settings: Settings) -> int:
    """The number of hosts that the limit on open files allows, after raising that limit as far as needed."""
    sockets_per_host, spare = settings.crawl.host_concurrency + 2, 200
    files = MOST_HOSTS_AT_ONCE * sockets_per_host + spare
    if sys.platform != "win32":
        import resource

        soft, hard = (files if n == resource.RLIM_INFINITY else n for n in resource.getrlimit(resource.RLIMIT_NOFILE))
        files = min(files, hard)
        if soft < files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    return max((files - spare) // sockets_per_host, 4)

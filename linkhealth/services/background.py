"""What the server does in the background: the crawls that curators ask for, and the search index."""

import logging
import math
import multiprocessing
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from multiprocessing.process import BaseProcess
from time import monotonic

from linkhealth.crawl.scope import CrawlKind, CrawlScope, CrawlSummary
from linkhealth.errors import LinkhealthError, StoreError
from linkhealth.logs import log_to_stderr
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl, select_work
from linkhealth.settings import Settings
from linkhealth.signals import stop_on_signals
from linkhealth.store import check_requests, search
from linkhealth.store.leases import live_crawls
from linkhealth.store.runs import RunKind

_POLL_SECONDS = 1
_QUIET_SECONDS = 10  # after the last records of a large ingest
_RETRY_SECONDS = 120
_HOSTS_AT_ONCE = 16

logger = logging.getLogger(__name__)


class Crawls:
    """Each host's requested checks run in a thread. A whole crawl gets a process, or it would slow every page."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._checkers = ThreadPoolExecutor(_HOSTS_AT_ONCE)
        self._checks: dict[str, Future[None]] = {}
        self._crawler: BaseProcess | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def close(self) -> None:
        self._stopping.set()
        if self._crawler:
            self._crawler.terminate()
            self._crawler.join()
        self._checkers.shutdown(cancel_futures=True)

    def is_crawling(self) -> bool:
        """Whether a crawl is running, in any process."""
        if self._crawler and self._crawler.is_alive():
            return True
        with self.context.database.read() as connection:
            return any(live.kind == RunKind.CRAWL for live in live_crawls(connection))

    def start(self) -> bool:
        """Crawl what is due. Returns False if it joined a crawl that was running. Raises if the crawl is refused."""
        with self._lock:
            if self.is_crawling():
                return False
            if not self.context.settings.identity.contact:  # then it may be refused, which the curator should hear
                select_work(self.context, CrawlScope())
            arguments = self.context.settings, self.context.clock() - datetime.now(UTC)
            crawler = multiprocessing.get_context("spawn").Process(target=_crawl_in_process, args=arguments)
            crawler.start()
            self._crawler = crawler
        return True

    def check_requested(self) -> None:
        """Start on the checks that wait in the database, whoever asked for them and whenever."""
        with self._lock:
            check_requests.release_held(self.context.database, self.context.clock())
            self._checks = {host: checks for host, checks in self._checks.items() if not checks.done()}
            for host, target_ids in self._requested().items():
                if host not in self._checks:
                    self._checks[host] = checks = self._checkers.submit(self._check, host, target_ids)
                    checks.add_done_callback(lambda ended: ended.cancelled() or ended.result())  # logs a bug

    def _requested(self) -> dict[str, list[int]]:
        with self.context.database.read() as connection:
            return check_requests.requested_by_host(connection, self.context.clock())

    def _check(self, host: str, target_ids: list[int]) -> None:
        checked = None
        try:
            checked = _crawl(self.context, CrawlScope(CrawlKind.REQUESTED, target_ids=target_ids), self._stopping)
        finally:
            if not checked and set(target_ids) <= set(self._requested().get(host, ())):  # as when our network is down
                self._stopping.wait(_RETRY_SECONDS)


@contextmanager
def repeating(name: str, work: Callable[[], object]) -> Iterator[None]:
    """For as long as the block lasts, a thread does the work over and over. It rests when the work returns nothing."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                if work():
                    continue
            except StoreError as error:
                logger.warning("The background work “%s” failed, and will be tried again. %s", name, error)
            stop.wait(_POLL_SECONDS)

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def indexing(context: Context) -> Iterator[None]:
    """Indexes the records that ingests have queued. It lets a busy ingest finish first, and pages go before it."""
    newest, grew_at = None, -math.inf

    def index() -> bool:
        nonlocal newest, grew_at
        with context.database.read() as connection:
            if (latest := search.last_queued(connection)) != newest and search.is_behind(connection, search.BATCH):
                newest, grew_at = latest, monotonic()
        return monotonic() - grew_at > _QUIET_SECONDS and search.index_some(context.database)

    with repeating("search index", index):
        yield


def _crawl_in_process(settings: Settings, clock_ahead: timedelta) -> None:
    log_to_stderr()
    with stop_on_signals() as stop, Context.open(settings, clock=lambda: datetime.now(UTC) + clock_ahead) as context:
        _crawl(context, CrawlScope(), stop)


def _crawl(context: Context, scope: CrawlScope, stop: threading.Event) -> int:
    """Returns how many targets it checked."""
    try:
        summary = crawl(context, scope, stop=stop)
    except LinkhealthError as error:
        summary = CrawlSummary(problem=str(error))
    if summary.problem:
        logger.error("A crawl did not finish: %s", summary.problem)
    return summary.checked

"""What the server does in the background: the crawls that curators ask for, and the search index."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from multiprocessing.process import BaseProcess

from linkhealth.crawl.scope import CrawlKind, Scope
from linkhealth.errors import LinkhealthError, StoreError
from linkhealth.logs import log_to_stderr
from linkhealth.services.context import Context
from linkhealth.services.crawl import crawl, select_work
from linkhealth.settings import Settings
from linkhealth.signals import stop_on_signals
from linkhealth.store import search
from linkhealth.store.leases import live_crawls
from linkhealth.store.runs import RunKind

_INDEX_POLL_SECONDS = 2

logger = logging.getLogger(__name__)


class Crawls:
    """A few checks run in a thread. A whole crawl gets a process, or it would slow every page and badge."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._checker = ThreadPoolExecutor(1)
        self._checks: Future[None] | None = None
        self._crawler: BaseProcess | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def close(self) -> None:
        self._stopping.set()
        if self._crawler:
            self._crawler.terminate()
            self._crawler.join()
        self._checker.shutdown(cancel_futures=True)

    def is_crawling(self) -> bool:
        """Whether a crawl is running, in any process."""
        if self._crawler and self._crawler.is_alive():
            return True
        with self._context.database.read() as connection:
            return any(live.kind == RunKind.CRAWL for live in live_crawls(connection))

    def start(self) -> bool:
        """Crawl what is due. Returns False if it joined a crawl that was running. Raises if the crawl is refused."""
        with self._lock:
            if self.is_crawling():
                return False
            if not self._context.settings.identity.contact:  # then it may be refused, which the curator should hear
                select_work(self._context, Scope())
            arguments = self._context.settings, self._context.clock() - datetime.now(UTC)
            crawler = multiprocessing.get_context("spawn").Process(target=_crawl_in_process, args=arguments)
            crawler.start()
            self._crawler = crawler
        return True

    def check_requested(self) -> None:
        """A crawl that is running may be past its last look, so one more is queued; but never two."""
        with self._lock:
            if self._checks is None or self._checks.running() or self._checks.done():
                self._checks = self._checker.submit(_crawl, self._context, CrawlKind.REQUESTED, self._stopping)
                self._checks.add_done_callback(lambda ended: ended.cancelled() or ended.result())  # logs a bug


@contextmanager
def indexing(context: Context) -> Iterator[None]:
    """For as long as the block lasts, a thread indexes the records that ingests have queued."""
    stop = threading.Event()

    def index() -> None:
        while not stop.is_set():
            try:
                if search.index_some(context.database):
                    continue
            except StoreError as error:
                logger.warning("The search index could not be updated. %s", error)
            stop.wait(_INDEX_POLL_SECONDS)

    thread = threading.Thread(target=index, name="search index", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _crawl_in_process(settings: Settings, clock_ahead: timedelta) -> None:
    log_to_stderr()
    with stop_on_signals() as stop, Context.open(settings, clock=lambda: datetime.now(UTC) + clock_ahead) as context:
        _crawl(context, CrawlKind.DUE, stop)


def _crawl(context: Context, kind: CrawlKind, stop: threading.Event) -> None:
    try:
        problem = crawl(context, Scope(kind), stop=stop).problem
    except LinkhealthError as error:
        problem = str(error)
    if problem:
        logger.error("A crawl did not finish: %s", problem)

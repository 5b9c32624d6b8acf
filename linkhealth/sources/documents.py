"""Puts each document's records in its place among a harvest's events."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from functools import cache
from itertools import groupby, islice
from multiprocessing import current_process
from signal import SIG_IGN, SIGINT, signal
from threading import Thread

from linkhealth.errors import InputError
from linkhealth.records.options import ReadingOptions, reading_with
from linkhealth.records.parsing import EmptyError
from linkhealth.records.raw import RawRecord
from linkhealth.sources.events import Document, HarvestError, HarvestEvent, HarvestWarning, SkippedFileError

_BATCH = 50  # documents
_WORTH_A_WORKER = 500  # documents, which take about as long to read as a process does to start
_WORKER_BATCHES = 4  # when the worker has this many, the main process reads the next itself
_MOST_QUEUED = 20  # batches
_SAFE_PATH = "PYTHONSAFEPATH"  # without it, a new process takes scripts in the working folder for modules


def read_documents(events: Iterable[HarvestEvent]) -> Iterator[HarvestEvent]:
    for event in events:
        if not isinstance(event, Document):
            yield event
            continue
        try:
            yield from event.read()
        except SkippedFileError as error:
            yield error.skipped
        except EmptyError as error:
            yield HarvestWarning(f"{event.name}: {error}")
        except InputError as error:
            yield HarvestError(f"{event.name}: {error}")


def read_in_parallel(events: Iterable[HarvestEvent], options: ReadingOptions) -> Iterator[HarvestEvent]:
    """Like `read_documents`, but a second process helps with a large folder of small documents. The order is kept."""
    may_help = (os.cpu_count() or 1) > 1 and not current_process().daemon  # a daemon may have no children
    with ExitStack() as stack:
        start_worker, count = cache(lambda: stack.enter_context(_worker())), 0
        for are_small, run in groupby(events, lambda event: isinstance(event, Document) and bool(event.digest)):
            if not are_small:
                yield from read_documents(run)
                continue
            queued: deque[Future[list[HarvestEvent]]] = deque()
            while some := list(islice(run, _BATCH)):
                count += len(some)
                is_busy = sum(not batch.done() for batch in queued) >= _WORKER_BATCHES
                if may_help and count > _WORTH_A_WORKER and not is_busy:
                    queued.append(start_worker().submit(_read_small, some, options))
                else:
                    queued.append(Future())
                    queued[-1].set_result(_read_small(some, options))
                while queued and (queued[0].done() or len(queued) > _MOST_QUEUED):
                    yield from queued.popleft().result()
            for batch in queued:
                yield from batch.result()


def _worker() -> Executor:
    """Unlike the standard library's executor, loky's neither forks our threads nor runs the caller's script again."""
    from loky import ProcessPoolExecutor

    was_set = _SAFE_PATH in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")
    try:
        worker: Executor = ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),))
        worker.submit(int)  # starts it
    finally:
        if not was_set:
            os.environ.pop(_SAFE_PATH, None)
    return worker


def _follow_parent(parent: int) -> None:
    """Make the worker leave Ctrl-C to the main process, and end if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal(SIGINT, SIG_IGN)
    Thread(target=watch, daemon=True).start()


def _read_small(documents: list[HarvestEvent], options: ReadingOptions) -> list[HarvestEvent]:
    events: list[HarvestEvent] = []
    with reading_with(options):
        for document in documents:
            found = list(read_documents([document]))
            match document, found:
                case Document(digest=digest), [RawRecord(search_total=0 | 1) as only]:
                    only.document_digest = digest
            events += found
    return events

"""Puts each document's records in its place among a harvest's events."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cache
from itertools import groupby, islice

from linkhealth.errors import InputError
from linkhealth.records.options import ReadingOptions, reading_with
from linkhealth.records.parsing import EmptyError
from linkhealth.records.raw import RawRecord
from linkhealth.sources.events import Document, HarvestError, HarvestEvent, HarvestWarning, SkippedFileError
from linkhealth.sources.worker import can_have_worker, worker_process
from linkhealth.tuning import relaxed_gc

_BATCH = 50  # documents
_WORTH_A_WORKER = 500  # documents, which take about as long to read as a process does to start
_WORKER_BATCHES = 8  # when the worker has this many, the main process reads the next itself
_MOST_QUEUED = 24  # batches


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
    with ExitStack() as stack:
        start_worker, count = cache(lambda: stack.enter_context(worker_process())), 0
        for are_small, run in groupby(events, lambda event: isinstance(event, Document) and bool(event.digest)):
            if not are_small:
                yield from read_documents(run)
                continue
            queued: deque[Future[list[HarvestEvent]]] = deque()
            while some := list(islice(run, _BATCH)):
                count += len(some)
                is_busy = sum(not batch.done() for batch in queued) >= _WORKER_BATCHES
                if count > _WORTH_A_WORKER and not is_busy and can_have_worker():
                    queued.append(start_worker().submit(_read_small, some, options))
                else:
                    queued.append(Future())
                    queued[-1].set_result(_read_small(some, options))
                if queued[0].done() or len(queued) > _MOST_QUEUED:  # one out for one in, so the worker never runs dry
                    yield from queued.popleft().result()
            for batch in queued:
                yield from batch.result()


def _read_small(documents: list[HarvestEvent], options: ReadingOptions) -> list[HarvestEvent]:
    events: list[HarvestEvent] = []
    with reading_with(options), relaxed_gc():
        for document in documents:
            found = list(read_documents([document]))
            match document, found:
                case Document(digest=digest), [RawRecord(search_total=0 | 1) as only]:
                    only.document_digest = digest
            events += found
    return events

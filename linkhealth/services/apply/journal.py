"""Records a run and what it writes, under the lease that lets one run write at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic

from linkhealth.domain.changes import ChangeState, EditResult
from linkhealth.errors import StoreError
from linkhealth.services.apply.summary import ApplySummary
from linkhealth.services.context import Context
from linkhealth.store import leases, writes
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.runs import Run, RunKind, recorded_run

_LEASE = "catalogue writer"
_SECONDS_BETWEEN_SAVES = 0.5


class Journal:
    """Stores results in batches. A change that a crash leaves unrecorded is found to be made by the next run."""

    def __init__(self, context: Context, run: Run, who: str) -> None:
        self._context, self._run, self._who = context, run, who
        self._unsaved: dict[writes.WriteKey, EditResult] = {}
        self._saved_at = 0.0

    def add(self, results: Mapping[CatalogueChange, EditResult]) -> None:
        self._unsaved |= {(each.action_id, each.link_id, each.is_undo): result for each, result in results.items()}
        if monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def begin(self, chosen: Iterable[CatalogueChange]) -> None:
        """Note that these changes may be made from now on, so that undos and decisions allow for it after a crash."""
        self.add({change: EditResult(ChangeState.PENDING) for change in chosen})
        self.save()

    def save(self) -> None:
        with self._context.database.write() as connection:
            writes.record_writes(connection, self._unsaved, self._who, self._context.clock())
            may_go_on = leases.still_holds(connection, self._run.id, _LEASE)
        self._unsaved, self._saved_at = {}, monotonic()
        if not may_go_on:
            raise StoreError("This run stalled, and another has taken over the writing.")


@contextmanager
def writing(context: Context, summary: ApplySummary) -> Iterator[Run]:
    with (
        recorded_run(context.database, RunKind.APPLY, context.clock) as run,
        leases.holding(context.database, run.id, _LEASE),
    ):
        yield run
        run.summary = {"marks": summary.marks, **Counter(change.state.value for change in summary.changes)}
        run.problem = str(summary) if summary.is_partial else None

"""What a run of `apply` did, or would do."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from linkhealth.domain.changes import ChangeState, EditResult
from linkhealth.domain.text import counted, translated
from linkhealth.locale import N_, gettext, ngettext
from linkhealth.store.changes import CatalogueChange


@dataclass
class ApplySummary:
    changes: list[CatalogueChange] = field(default_factory=list)  # those that were tried, as they ended or would end
    patch: bytearray = field(default_factory=bytearray)  # of a dry run, for the sources that are files
    unwritable: Counter[str] = field(default_factory=Counter)  # changes by source, where that lacks `write`
    marks: int = 0
    problems: list[str] = field(default_factory=list)  # with marks
    dry_run: bool = False
    total: int = 0  # of a dry run: all the changes that wait, tried or not
    decided_until: datetime | None = None  # likewise: the latest decision or undo among them

    def add(self, results: Mapping[CatalogueChange, EditResult]) -> None:
        for change, result in results.items():
            cause = translated(result.cause) if result.cause else None
            self.changes.append(replace(change, state=result.state, cause=cause))

    @property
    def is_partial(self) -> bool:
        return bool(self.problems) or any(change.is_to_write for change in self.changes)

    def __str__(self) -> str:
        states = Counter(change.state for change in self.changes)
        applied = states[ChangeState.APPLIED]
        if self.dry_run:  # only commands and the API say this
            said = [f"Would apply {counted(applied, 'change')}."]
        else:
            said = [ngettext("Applied %(num)s change.", "Applied %(num)s changes.", applied)]
        labels = {
            ChangeState.CONFLICT: N_("In conflict: %(count)s."),
            ChangeState.FAILED: N_("Failed: %(count)s."),
            ChangeState.MANUAL: N_("For a person: %(count)s."),
        }
        said += [gettext(label, count=states[state]) for state, label in labels.items() if states[state]]
        if self.marks:
            said.append(ngettext("Updated %(num)s health mark.", "Updated %(num)s health marks.", self.marks))
        for source, count in self.unwritable.items():
            said.append(
                ngettext(
                    "The source %(source)s needs write = true for its %(num)s change.",
                    "The source %(source)s needs write = true for its %(num)s changes.",
                    count,
                    source=source,
                )
            )
        return " ".join(said + self.problems)

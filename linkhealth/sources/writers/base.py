"""What all writers share: read a document, correct it, write it, and read it back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from linkhealth.domain.changes import ChangeState, Edit, EditResult, failed
from linkhealth.errors import InputError
from linkhealth.records.classify import role_rules, typed_record
from linkhealth.records.raw import RawRecord
from linkhealth.settings.sources import Source
from linkhealth.sources.writers.rewrite import EditedDocument


class NotWrittenError(Exception):
    """Ends all the edits of one document in the same way."""

    def __init__(self, result: EditResult) -> None:
        super().__init__(result.cause)
        self.result = result


class Corrected(NamedTuple):
    results: dict[Edit, EditResult]
    patch: bytes = b""  # of a dry run


class Writer(ABC):
    """Writes to one source. A document is what is replaced in one step: a file, or a catalogue's record.

    Its methods raise NotWrittenError, or InputError with the cause.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._typed = partial(typed_record, strip_params=source.strip_params, roles=role_rules(source.roles))

    def document_of(self, edit: Edit) -> str:
        return edit.record

    @abstractmethod
    def load(self, name: str) -> bytes:
        """The document as it is now."""

    @abstractmethod
    def records(self, name: str, data: bytes) -> Iterable[RawRecord]:
        """Read the document as a harvest would."""

    @abstractmethod
    def save(self, name: str, before: bytes, after: bytes) -> None:
        """Replace the document, provided that nobody else's change is lost."""

    def barred(self, data: bytes, edits: Collection[Edit]) -> dict[Edit, EditResult]:
        """The edits that must not be made to this document, each with why."""
        return {}

    def patch(self, name: str, before: bytes, after: bytes) -> bytes:
        return b""

    def describe(self, error: InputError) -> str:
        return str(error)

    def correct(self, name: str, edits: Collection[Edit], dry_run: bool) -> Corrected:
        results: dict[Edit, EditResult] = {}
        try:
            before = self.load(name)
            results = self.barred(before, edits)
            rewrite = self._rewrite(name, before, [edit for edit in edits if edit not in results])
            made = set(rewrite.made)
            results |= {edit: result for edit, result in rewrite.results.items() if edit not in made}
            if made and dry_run:
                return Corrected(rewrite.results | results, self.patch(name, before, rewrite.data))
            if made:
                self.save(name, before, rewrite.data)
                results |= self._not_kept(name, rewrite)
            return Corrected(rewrite.results | results)
        except NotWrittenError as error:
            result = error.result
        except InputError as error:
            result = failed("edit_error", error=self.describe(error))
        return Corrected(dict.fromkeys(edits, result) | results)

    def _not_kept(self, name: str, written: EditedDocument) -> dict[Edit, EditResult]:
        if (stored := self.load(name)) == written.data:
            return {}
        again = self._rewrite(name, stored, written.made)
        lost = [edit for edit, result in again.results.items() if result.state is not ChangeState.APPLIED]
        return dict.fromkeys([*again.made, *lost], failed("edit_not_kept"))

    def _rewrite(self, name: str, data: bytes, edits: Collection[Edit]) -> EditedDocument:
        return EditedDocument(data, lambda document: self.records(name, document), edits, self._typed)

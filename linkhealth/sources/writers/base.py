"""What all writers share: read a document, correct it, write it, and read it back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from linkhealth.domain.changes import ChangeState, Edit, EditResult, Fingerprints, failed
from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord
from linkhealth.settings.sources import Source
from linkhealth.sources.writers.rewrite import EditedDocument

Announce = Callable[[Mapping[Edit, Fingerprints | None]], None]
Corrected = tuple[dict[Edit, EditResult], bytes]  # the results, and a dry run's patch


class NotWrittenError(Exception):
    """Ends all the edits of one document in the same way. The document is certainly as it was."""

    def __init__(self, result: EditResult) -> None:
        super().__init__(result.cause)
        self.result = result


class Writer(ABC):
    """Writes to one source. A document is what is replaced in one step: a file, or a catalogue's record.

    Its methods raise NotWrittenError, or InputError with the cause.
    """

    def __init__(self, source: Source) -> None:
        self.source = source

    def document_of(self, edit: Edit) -> str:
        return edit.record

    def other_documents(self, edits: Collection[Edit]) -> dict[Edit, list[str]]:
        """All the documents that have an edit's link, for each edit where that is not just its own document."""
        return {}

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

    def correct(self, name: str, rounds: Sequence[Collection[Edit]], announce: Announce | None) -> Corrected:
        """Each round of edits starts from what the one before has left. The document is replaced once.

        `announce` stores fingerprints before that, so that they outlive a crash. Without it this is a dry run.
        """
        edits = [edit for some in rounds for edit in some]
        results: dict[Edit, EditResult] = {}
        sending: dict[Edit, Fingerprints] = {}
        made: list[list[Edit]] = []  # by round
        try:
            before = after = self.load(name)
            results = self.barred(before, edits)
            for some in rounds:
                if wanted := [edit for edit in some if edit not in results]:
                    rewrite = self._rewrite(name, after, wanted)
                    made.append(rewrite.made)
                    after, results, sending = rewrite.data, results | rewrite.results, sending | rewrite.fingerprints
            if not announce:
                return results, b"" if after == before else self.patch(name, before, after)
            announce(sending)
            if after == before:
                return results, b""
            try:
                self.save(name, before, after)
            except NotWrittenError:
                announce({edit: edit.sent for some in made for edit in some})
                raise
            return results | self._not_kept(name, after, {e: sending[e] for e in [*filter(None, made)][-1]}), b""
        except NotWrittenError as error:
            result = error.result
        except InputError as error:
            result = failed("edit_error", error=self.describe(error))
        return dict.fromkeys(edits, result) | results | {edit: result for some in made for edit in some}, b""

    def _not_kept(self, name: str, written: bytes, made: Mapping[Edit, Fingerprints]) -> dict[Edit, EditResult]:
        """Read the document back, and look for the edits that were made last."""
        if (stored := self.load(name)) == written:
            return {}
        repeats = {replace(edit, is_undo=False, sent=sent): edit for edit, sent in made.items()}
        again = self._rewrite(name, stored, repeats)
        lost = [edit for edit, result in again.results.items() if result.state is not ChangeState.APPLIED]
        return {repeats[edit]: failed("edit_not_kept") for edit in [*again.made, *lost]}

    def _rewrite(self, name: str, data: bytes, edits: Collection[Edit]) -> EditedDocument:
        return EditedDocument(data, lambda document: self.records(name, document), edits, self.source)

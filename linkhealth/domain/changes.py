"""A correction to one link of a record, and how an attempt to make it can end."""

from dataclasses import dataclass, field
from enum import StrEnum

from linkhealth.domain.enums import Role
from linkhealth.domain.messages import Message, declare_messages, message


class ChangeState(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    CONFLICT = "conflict"
    FAILED = "failed"
    MANUAL = "manual"  # only a person can make it


@dataclass(frozen=True, slots=True)
class Edit:
    record: str  # its key
    file: str | None
    locator: str | None
    role: Role
    url: str
    layer: str | None
    new_url: str
    new_layer: str | None
    new_spelling: str | None = None  # how to spell `new_url`, such as in the way that an undo restores
    written: int | None = None  # of an undo: the `occurrences` of the write that it takes back


@dataclass(frozen=True, slots=True)
class EditResult:
    state: ChangeState
    cause: Message | None = None
    occurrences: int = field(default=0, compare=False)  # how many values were seen to be replaced in the document


declare_messages(
    edit_record_gone="The record is no longer there.",
    edit_value_changed="The record no longer has the old value.",
    edit_raced="Someone else changed the record at the same moment.",
    edit_not_isolated="It cannot be changed without changing something else, such as an identifier or another link.",
    edit_in_archive="The record is inside an archive or a workbook, which is never rewritten.",
    edit_harvested="The catalogue harvests this record from elsewhere, so its custodian must correct it there.",
    edit_uploaded="The file was uploaded to the catalogue, so its custodian must upload it again.",
    edit_converted="The catalogue keeps this record in another schema, so writing it back would lose some of it.",
    edit_not_kept="The catalogue took the change, but does not show it.",
    edit_duplicate="The record already had the new address, and now has it twice.",
    edit_elsewhere="The record stands in more than one file, so only a person can undo this.",
    edit_overtaken="Another link has taken the old address, so only a person can undo this.",
    edit_ambiguous="Another link of the record has the same address, so only a person can undo this.",
    edit_unconfirmed="Another link was to take the old address, so only a person can tell whether this was made.",
    edit_outside_folder="A symbolic link leads to this file, which is outside the source's folder.",
    edit_no_writer="This kind of source cannot be written to.",
    edit_error="It could not be written: {error}.",
    edit_repair_failed="The new address did not work when it was tried again.",
)
APPLIED = EditResult(ChangeState.APPLIED)
# A change that is applied with a cause is never undone by `apply`.
APPLIED_ELSEWHERE = EditResult(ChangeState.APPLIED, message("edit_elsewhere"))
APPLIED_AS_DUPLICATE = EditResult(ChangeState.APPLIED, message("edit_duplicate"))
FOR_CUSTODIANS = (message("edit_harvested"), message("edit_uploaded"))  # the causes for which a change is mailed


def conflict(code: str) -> EditResult:
    return EditResult(ChangeState.CONFLICT, message(code))


def manual(code: str) -> EditResult:
    return EditResult(ChangeState.MANUAL, message(code))


def failed(code: str, **params: str) -> EditResult:
    return EditResult(ChangeState.FAILED, message(code, **params))

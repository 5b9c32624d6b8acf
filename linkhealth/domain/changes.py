"""A correction to one link of a record, and how an attempt to make it can end."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.messages import Message, declare_messages, message
from linkhealth.domain.records import Link


class ChangeState(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"
    CONFLICT = "conflict"
    FAILED = "failed"
    MANUAL = "manual"  # only a person can make it


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """Digests of where a change's two addresses stood before and after its write, stored before that is sent."""

    before: str | None  # None if the change was found to be made already
    after: str
    is_reversible: bool  # an undo would find all that this write has changed, and nothing else


@dataclass(frozen=True, slots=True)
class Edit:
    record: str  # its key
    file: str | None
    locator: str | None
    role: Role
    protocol: Protocol
    url: str
    layer: str | None
    new_url: str
    new_layer: str | None
    new_spelling: str | None = None  # how to spell `new_url`, such as in the way that an undo restores
    is_undo: bool = False
    sent: Fingerprints | None = None  # of the change's last write, which is the one that an undo takes back
    is_overtaken: bool = False  # another write has put its old address in the record, unknown to whoever decided

    @property
    def is_exact_undo(self) -> bool:
        return self.is_undo and self.sent is not None and self.sent.is_reversible

    def own_links(self, links: Collection[Link], is_undo: bool) -> list[Link]:
        """Its links among those at one address, which may serve both WMS and WFS, or both data and its page.

        An inferred role or protocol can change with the URL, so an undo that finds none like its own takes them all.
        """
        alike = [link for link in links if (link.role, link.protocol) == (self.role, self.protocol)]
        return alike or (list(links) if is_undo else [])


@dataclass(frozen=True, slots=True)
class EditResult:
    state: ChangeState
    cause: Message | None = None


declare_messages(
    edit_record_gone="The record is no longer there.",
    edit_value_changed="The record no longer has the old value.",
    edit_raced="Someone else changed the record at the same moment.",
    edit_not_isolated="It cannot be changed without changing something else, such as an identifier or another link.",
    edit_not_iri="RDF forbids a character of the new address, such as a space. Give the address percent-encoded.",
    edit_in_archive="The record is inside an archive or a workbook, which is never rewritten.",
    edit_harvested="The catalogue harvests this record from elsewhere, so its custodian must correct it there.",
    edit_uploaded="The file was uploaded to the catalogue, so its custodian must upload it again.",
    edit_converted="The catalogue keeps this record in another schema, so writing it back would lose some of it.",
    edit_not_kept="The catalogue took the change, but does not show it.",
    edit_unsure="The record's links have changed, so only a person can tell which of them this is about.",
    edit_overtaken="Another change wrote the old address, and no complete harvest had shown that before this decision.",
    edit_irreversible="Only a person can undo this, as the record does not show exactly what this change wrote.",
    edit_outside_folder="A symbolic link leads to this file, which is outside the source's folder.",
    edit_no_writer="This kind of source cannot be written to.",
    edit_error="It could not be written: {error}.",
    edit_repair_failed="The new address did not work when it was tried again.",
)
APPLIED = EditResult(ChangeState.APPLIED)
FOR_CUSTODIANS = (message("edit_harvested"), message("edit_uploaded"))  # the causes for which a change is mailed


def conflict(code: str) -> EditResult:
    return EditResult(ChangeState.CONFLICT, message(code))


def manual(code: str) -> EditResult:
    return EditResult(ChangeState.MANUAL, message(code))


def failed(code: str, **params: str) -> EditResult:
    return EditResult(ChangeState.FAILED, message(code, **params))

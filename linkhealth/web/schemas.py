"""The API's request and response models, beyond the store's own rows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Self, TypeVar

from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from linkhealth.domain.causes import CauseKind
from linkhealth.domain.enums import Outcome, Protocol, Role
from linkhealth.domain.masking import mask
from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Evidence
from linkhealth.records.raw import RawLink, RawRecord
from linkhealth.services.actions import StrictModel
from linkhealth.services.queries import LinkDetails
from linkhealth.store.activity import PastAction
from linkhealth.store.check_requests import WaitingChecks
from linkhealth.store.checks import Check
from linkhealth.store.history import Transition
from linkhealth.store.incident_notes import Note
from linkhealth.store.incidents import Incident
from linkhealth.store.link_view import LinkView, RecordView
from linkhealth.store.proposals import Proposal

Item = TypeVar("Item")


class MaskedJSON(JSONResponse):
    """The application's default response. A route must name another to give a secret away."""

    def render(self, content: Any) -> bytes:
        return super().render(_masked(content))


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {name if name.isidentifier() else mask(name): _masked(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner) for inner in value]
    return mask(value) if isinstance(value, str) else value


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Send it as `after` for the next page. It is null on the last.")
    total: int | None = Field(None, description="Null where it would take long to count.")


@dataclass(frozen=True)
class IncidentResponse:
    cause: str
    kind: CauseKind
    headline: str
    where: str
    reason: Reason
    explanation: str
    advice: str
    role: Role
    records: int
    links: int
    repairable: int
    since: datetime

    @classmethod
    def of(cls, incident: Incident) -> Self:
        cause, reason = incident.cause, incident.reason
        counts = (incident.records, incident.links, incident.repairable)
        why = (reason, reason.explanation, reason.advice)
        return cls(str(cause), cause.kind, cause.headline, incident.where, *why, incident.role, *counts, incident.since)


@dataclass(frozen=True)
class IncidentDetailsResponse:
    incident: IncidentResponse
    last_ok_at: datetime | None
    notes: list[Note]
    waiting: WaitingChecks | None


@dataclass(frozen=True)
class CheckResponse:
    checked_at: datetime
    outcome: Outcome
    reason: Reason | None
    detail: str
    notes: tuple[str, ...]
    evidence: Evidence

    @classmethod
    def of(cls, check: Check) -> Self:
        verdict = check.verdict
        return cls(
            check.checked_at,
            verdict.outcome,
            verdict.reason,
            str(verdict.detail),
            tuple(map(str, verdict.notes)),
            verdict.evidence,
        )


@dataclass(frozen=True)
class LinkResponse:
    link: LinkView
    explanation: str | None
    advice: str | None
    checks: list[CheckResponse]
    changes_of_health: list[Transition]
    actions: list[PastAction]
    proposals: list[Proposal]
    same_target: list[LinkView]
    first_failed_at: datetime | None
    waiting: WaitingChecks | None

    @classmethod
    def of(cls, details: LinkDetails) -> Self:
        reason = details.link.reason
        checks = [CheckResponse.of(check) for check in details.checks]
        fields: dict[str, Any] = vars(details) | {"checks": checks}
        return cls(explanation=reason and reason.explanation, advice=reason and reason.advice, **fields)


@dataclass(frozen=True)
class RecordResponse:
    record: RecordView
    links: Page[LinkView]


class NewLink(StrictModel):
    """A link of a record. Fields that are left out are inferred from the URL."""

    url: str = Field(min_length=1)
    role: Role | None = None
    protocol: Protocol | None = None
    layer: str | None = None
    format: str | None = None
    name: str | None = None
    custodian: str | None = None

    def raw(self) -> RawLink:
        said = self.model_dump(exclude={"url", "role"}, exclude_none=True, mode="json")
        return RawLink(self.url, "links", self.role, name_is_title=True, by_curator=True, **said)


class NewRecord(StrictModel):
    record: str = Field(pattern=r"[^\s\x00]", description="The catalogue's own identifier.")
    title: str | None = None
    publisher: str | None = None
    contact: str | None = None
    landing_page: str | None = None
    links: list[NewLink]

    def raw(self) -> RawRecord:
        said = self.model_dump(exclude={"record", "links"}, exclude_none=True)
        return RawRecord(self.record, links=[link.raw() for link in self.links], **said)


class NewRecords(StrictModel):
    source: str = Field(max_length=200, pattern=r"^[^\s\x00]([^\x00]*[^\s\x00])?$")
    records: list[NewRecord]

"""What one check found, with its evidence."""

from dataclasses import dataclass, replace

from linkhealth.domain.enums import Outcome
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.messages import Notes, Text
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair
from linkhealth.domain.urls import has_secret, mask_echoes


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request and what came back. A check's exchanges, in order, show its redirects and retries."""

    method: str
    url: str
    status: int | None  # None if there was no response
    seconds: float
    error: str = ""


@dataclass(frozen=True, slots=True)
class Evidence:
    curl: str = ""  # reproduces the request that decided the verdict
    exchanges: tuple[Exchange, ...] = ()
    excerpt: str = ""

    @property
    def status(self) -> int | None:
        return self.exchanges[-1].status if self.exchanges else None

    @property
    def seconds(self) -> float:
        return sum(exchange.seconds for exchange in self.exchanges)


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    reason: Reason | None = None
    detail: Text = ""  # what is particular to this case, beyond the reason's explanation
    notes: Notes = ()
    evidence: Evidence = Evidence()
    sampled: bool = False  # whether the layer's data was requested
    repair: Repair | None = None  # a change to the link that is known to work
    layer_found: bool = False  # whether the service lists the layer under the link's name
    restricted: bool = False  # whether it works only with the credentials in [[hosts]]
    fingerprint: Fingerprint | None = None  # of what the link gave; if it failed, of what its repair gives
    gave_data: bool = False  # whether the layer's sample was not blank

    def __post_init__(self) -> None:
        """Mask the requests' secrets where the server repeats them. Apart from their URL, nothing would know them."""
        for url in {exchange.url for exchange in self.evidence.exchanges if has_secret(exchange.url)}:
            excerpt = mask_echoes(self.evidence.excerpt, url)
            object.__setattr__(self, "evidence", replace(self.evidence, excerpt=excerpt))
            object.__setattr__(self, "detail", _without_echoes(self.detail, url))
            object.__setattr__(self, "notes", tuple(_without_echoes(note, url) for note in self.notes))


def _without_echoes(text: Text, url: str) -> Text:
    if isinstance(text, str):
        return mask_echoes(text, url)
    params = ((name, _without_echoes(value, url) if isinstance(value, Text) else value) for name, value in text.params)
    return replace(text, params=tuple(params))

"""What one check found, with its evidence."""

from dataclasses import dataclass, field, replace
from functools import partial

from linkhealth.domain.enums import Outcome
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.masking import has_secret, mask_echoes
from linkhealth.domain.messages import Notes, Text, map_strings
from linkhealth.domain.reasons import Reason
from linkhealth.domain.repairs import Repair


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request and what came back. A check's exchanges, in order, show its redirects and retries."""

    method: str
    url: str
    status: int | None  # None if there was no response
    seconds: float
    error: str = ""
    begun: float = field(default=0, compare=False)  # time.monotonic(), which is not stored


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
            hide = partial(mask_echoes, url=url)
            object.__setattr__(self, "evidence", replace(self.evidence, excerpt=hide(self.evidence.excerpt)))
            object.__setattr__(self, "detail", map_strings(self.detail, hide))
            object.__setattr__(self, "notes", tuple(map_strings(note, hide) for note in self.notes))

"""What a probe may look up about a target. Only a check that is in doubt needs it, so it is not read in advance."""

from collections.abc import Sequence

from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.reasons import Reason
from linkhealth.domain.targets import Guesses, Target
from linkhealth.domain.verdicts import Verdict


class Lookups:
    """The answers for a target that has no history. A crawl answers from the database instead."""

    def __init__(self, guesses: Guesses | None = None) -> None:
        self._guesses = guesses or Guesses()

    async def guesses(self) -> Guesses:
        return self._guesses

    async def was_served(self) -> bool:
        """Whether the target has ever been fetched, and not only seen in a list."""
        return False

    async def was_restricted(self) -> bool:
        """Whether the target last worked only with an account."""
        return False

    async def last_conclusive(self) -> Verdict | None:
        """The latest verdict that was ok or failed."""
        return None

    async def last_ok(self) -> Verdict | None:
        """The latest verdict that was ok, unless it has been pruned."""
        return None

    async def has_failed_with(self, reason: Reason) -> bool:
        """Whether a check that has not been pruned gave this reason."""
        return False

    async def fingerprint(self) -> Fingerprint | None:
        """Of what the target gave when it last worked."""
        return None

    async def healthy_under(self, prefix: str, limit: int) -> Sequence[str]:
        """The URLs of healthy downloads on the target's host that start with `prefix`."""
        return ()

    async def other_restricted(self, limit: int) -> Sequence[Target]:
        """The other targets of its host that last worked only with an account."""
        return ()

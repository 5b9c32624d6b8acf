"""Lets a harvest go on past a page that fails, but not keep asking a server that has stopped answering."""

from linkhealth.errors import InputError
from linkhealth.sources.client import FetchError
from linkhealth.sources.events import HarvestError

MAX_IDLE_PAGES = 20  # pages in a row that fail, or bring nothing new


class Failures:
    def __init__(self) -> None:
        self._in_a_row = 0

    def add(self, error: InputError, url: str = "") -> HarvestError:
        """The event that reports the error. Raises InputError once too many have come in a row."""
        problem = str(error) if isinstance(error, FetchError) or not url else f"{url}: {error}"
        self._in_a_row += not (isinstance(error, FetchError) and error.is_lasting)
        if self._in_a_row >= MAX_IDLE_PAGES:
            raise InputError(problem)
        return HarvestError(problem)

    def clear(self) -> None:
        self._in_a_row = 0

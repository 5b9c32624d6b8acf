"""The registry of kinds of catalogue.

A kind is a module in `sources/`, or an entry point in the group `linkhealth.sources`, that declares a `CatalogueKind`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from httpx import Headers
from selectolax.lexbor import LexborHTMLParser

from linkhealth.domain.reasons import Reason
from linkhealth.errors import InputError
from linkhealth.registry import Registry
from linkhealth.sources.client import LARGEST_PAGE, Client, Fetched, FetchError, Request
from linkhealth.sources.events import HarvestEvent

if TYPE_CHECKING:
    from linkhealth.sources.writers.base import Writer
    from linkhealth.sources.writers.remote import WritingClient

Harvest = Iterator[HarvestEvent]


@dataclass
class HomePage:
    """The web page that a source's location gave."""

    url: str  # after redirects
    tree: LexborHTMLParser
    root: str  # the URL of the portal that the page may belong to
    answers_anything: bool = False  # set once the site has given a page where it cannot have one


def _not_recognised(*_: object) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class CatalogueKind:
    """The ways to recognise one kind of catalogue. Each returns the catalogue's harvest, or None if it is not there.

    They are listed in the order in which they are tried. Each is tried for all kinds, highest priority first.
    """

    by_url: Callable[[Client, str], Harvest | None] = _not_recognised  # before the location is fetched
    after_refusal: Callable[[Client, str], Harvest | None] = _not_recognised  # if the location gave an error status
    by_answer: Callable[[Client, Fetched], Harvest | None] = _not_recognised  # if it gave anything but a web page
    by_page: Callable[[Client, HomePage], Harvest | None] = _not_recognised  # if its page shows the kind
    at_page: Callable[[Client, HomePage], Harvest | None] = _not_recognised  # asks if the page is the API's own
    beside_page: Callable[[Client, HomePage], Harvest | None] = _not_recognised  # asks the site's usual paths
    # Given the answer that held a harvest's first record, the way to write to that catalogue.
    writer: "Callable[[WritingClient, Fetched], Writer | None]" = _not_recognised
    priority: int = 0


KINDS = Registry(CatalogueKind, "linkhealth.sources", "linkhealth.sources")


def try_fetch(
    client: Client, request: Request, is_api_error: Callable[[bytes], bool] | None = None, limit: int = LARGEST_PAGE
) -> Fetched | None:
    """Fetch a guessed URL. None means that nothing is there; a passing failure leaves that open, so it is raised.

    An error that `is_api_error` knows by its body shows that the API is there, and is returned like an answer.
    """
    try:
        return client.fetch(request, limit=limit)
    except FetchError as error:
        if is_api_error and is_api_error(error.body):
            return Fetched(request.url, error.body, Headers(), is_html=False)
        if error.reason is Reason.TOO_LARGE:
            raise
        if error.is_lasting or error.status == 403:
            return None
        raise InputError(f"{error}. That may be its catalogue; if it is only a web site, set web_site = true") from None

"""The Python API. Each function also works inside a running event loop, and has an async form that does not block it.

`config` is the path of a configuration. By default it is found as the commands find it.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, TypeVar

from pydantic import ValidationError

from linkhealth.crawl.scope import CrawlKind, CrawlScope, CrawlSummary
from linkhealth.domain.text import printable
from linkhealth.domain.verdicts import Verdict
from linkhealth.errors import LinkhealthError, UsageError
from linkhealth.net import event_loop
from linkhealth.services import crawl as crawling
from linkhealth.services import ingest as ingesting
from linkhealth.services import queries
from linkhealth.services.check import check_urls
from linkhealth.services.context import Context
from linkhealth.services.ingest import HarvestResult
from linkhealth.settings import load_settings
from linkhealth.store.link_view import LinkView

__all__ = ["check", "check_async", "crawl", "crawl_async", "ingest", "ingest_async", "links", "links_async"]

Config = str | Path | None
T = TypeVar("T")


class NotChecked(LinkhealthError):
    """The link could not be checked now, through no fault of its own."""


def check(url: str, *, role: str | None = None, protocol: str = "", layer: str = "", config: Config = None) -> Verdict:
    """Check one URL, and store nothing. What is not given of its type is inferred."""
    return _outside_loop(
        lambda _: event_loop.run(check_async(url, role=role, protocol=protocol, layer=layer, config=config))
    )


async def check_async(
    url: str, *, role: str | None = None, protocol: str = "", layer: str = "", config: Config = None
) -> Verdict:
    ((link, verdict),) = await check_urls(load_settings(config), [url], role, protocol, layer)
    if not isinstance(verdict, Verdict):
        raise NotChecked(f"{printable(link.url)} was not checked: {verdict}.")
    return verdict


def ingest(*locations: str | Path, force: bool = False, config: Config = None) -> list[HarvestResult]:
    """Read these files, folders or URLs, or else every configured source. A result's `problems` say what was missed."""
    return _outside_loop(lambda stop: _ingest(locations, force, config, stop))


async def ingest_async(*locations: str | Path, force: bool = False, config: Config = None) -> list[HarvestResult]:
    """Cancelling it stops the ingest, which withdraws nothing from the source that it was reading."""
    return await _in_thread(lambda stop: _ingest(locations, force, config, stop))


def _ingest(locations: Sequence[str | Path], force: bool, config: Config, stop: Event) -> list[HarvestResult]:
    def progress(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt

    with Context.open(load_settings(config), writes=True) as context:
        return ingesting.ingest(context, list(map(str, locations)), force=force, progress=progress)


def crawl(
    *, everything: bool = False, source: str | None = None, stop: Event | None = None, config: Config = None
) -> CrawlSummary:
    """Check the links that are due, or `everything`. Setting `stop` ends it early, with its results stored."""
    scope = CrawlScope(CrawlKind.ALL if everything else CrawlKind.DUE, source)
    with Context.open(load_settings(config), writes=True) as context:
        return _outside_loop(lambda stop: crawling.crawl(context, scope, stop=stop), stop)


async def crawl_async(*, everything: bool = False, source: str | None = None, config: Config = None) -> CrawlSummary:
    """Cancelling it stops the crawl, which stores its results."""
    return await _in_thread(lambda stop: crawl(everything=everything, source=source, stop=stop, config=config))


def links(*, config: Config = None, **filters: Any) -> Iterator[LinkView]:
    """The current links that match, worst health first. The filters are those of `/api/links`, such as `health`."""
    for chunk in _chunks(config, filters):
        yield from chunk


async def links_async(*, config: Config = None, **filters: Any) -> AsyncIterator[LinkView]:
    chunks = _chunks(config, filters)
    while chunk := await asyncio.to_thread(next, chunks, None):
        for link in chunk:
            yield link


def _chunks(config: Config, filters: dict[str, Any]) -> Iterator[list[LinkView]]:
    if paging := filters.keys() & {"limit", "after"}:
        raise UsageError(f"{paging.pop()}: all the links are given, so stop iterating when you have enough.")
    try:
        query = queries.LinkQuery.model_validate(filters, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{first['loc'][0]}: {first['msg']}.") from None
    with Context.open(load_settings(config)) as context:
        yield from queries.all_links(context, query)


async def _in_thread(work: Callable[[Event], T]) -> T:
    """The work is given an event that tells it when nobody waits for it any more."""
    stop = Event()
    try:
        return await asyncio.to_thread(work, stop)
    finally:
        stop.set()


def _outside_loop(work: Callable[[Event], T], stop: Event | None = None) -> T:
    """The work runs an event loop of its own, which a thread can do only while it runs no other."""
    stop = stop or Event()
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(work, stop).result()
            except KeyboardInterrupt:  # as by a notebook's stop button, which reaches only this thread
                stop.set()
                raise
    return work(stop)

import asyncio
import signal
import threading
from contextlib import closing

import pytest

from linkhealth import api
from linkhealth.errors import UsageError
from tests.support.web import Reply, static


def test_the_plain_functions_work_inside_a_running_event_loop(portal, web):
    good, gone = web.url("/a.zip", static()), web.host() + "/gone.zip"
    portal.catalogue([good, gone])

    async def notebook():
        assert api.check(gone, config=portal.config).reason == "not_found"
        assert [result.counts.added for result in api.ingest(config=portal.config)] == [2]
        assert api.crawl(config=portal.config).checked == 2
        assert [link.url for link in api.links(health="suspect", config=portal.config)] == [gone]

    asyncio.run(notebook())


def test_the_async_functions_read_a_live_source(portal, web):
    good = web.url("/a.zip", static())
    listing = web.url("/links.csv", static(f"url\n{good}\n".encode()))

    async def program():
        assert (await api.check_async(good, config=portal.config)).outcome == "ok"
        assert [result.problems for result in await api.ingest_async(listing, config=portal.config)] == [[]]
        assert (await api.crawl_async(config=portal.config)).checked == 1
        return [link.health async for link in api.links_async(config=portal.config)]

    assert asyncio.run(program()) == ["healthy"]


def test_a_misspelt_filter_is_an_error(portal):
    with pytest.raises(UsageError, match="helth"):
        list(api.links(helth="broken", config=portal.config))


@pytest.fixture
def interruptible():
    """A shell starts a background job with Ctrl-C ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


@pytest.mark.parametrize("job", ["ingest", "crawl"])
def test_an_interrupt_inside_a_running_event_loop_stops_the_work(portal, web, job, interruptible):
    asked = []

    def page(seen):
        asked.append(seen.path)
        if len(asked) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Reply(f'<html><h1>Page {len(asked)}</h1><a href="/{len(asked)}.html">Next</a>', wait=0.05)

    host = web.host({f"/{n}.html": page for n in range(100)})
    portal.load([{"url": f"{host}/{n}.html", "role": "documentation"} for n in range(100)])
    portal.configure(sources=[{"name": "site", "location": f"{host}/0.html", "web_site": True}])

    async def notebook():
        getattr(api, job)(config=portal.config)

    with closing(asyncio.new_event_loop()) as loop, pytest.raises(KeyboardInterrupt):
        loop.run_until_complete(notebook())
    assert len(asked) < 50

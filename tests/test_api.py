import asyncio

import pytest

from linkhealth import api
from linkhealth.errors import UsageError
from tests.support.web import static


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

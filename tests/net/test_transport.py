import asyncio

import httpx
import pytest

from linkhealth.net.errors import CheckError
from linkhealth.net.ssrf import SsrfGuard
from linkhealth.net.transport import GuardedTransport
from linkhealth.settings import Settings
from tests.support.portal import QUICK_CRAWL
from tests.support.web import Reply


async def get(url, settings):
    transport = GuardedTransport(settings.crawl, SsrfGuard(settings.crawl.allow_networks))
    async with httpx.AsyncClient(transport=transport) as client:
        return await client.get(url)


def test_an_ordinary_httpx_client_can_use_the_transport(web):
    response = asyncio.run(get(web.url("/a", Reply("tide")), Settings(crawl=QUICK_CRAWL)))
    assert (response.status_code, response.text) == (200, "tide")


def test_the_transport_itself_refuses_a_private_address(web):
    with pytest.raises(CheckError) as refusal:
        asyncio.run(get(web.url("/a", Reply("tide")), Settings()))
    assert (refusal.value.reason, web.log) == ("private_address", [])

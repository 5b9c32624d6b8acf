import ipaddress
import os
import socket

import pytest
from hypothesis import settings

from tests.support.portal import Portal
from tests.support.postgres import Postgres
from tests.support.read_model import check_read_model
from tests.support.web import Web

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("LINKHEALTH_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """A stub resolver, so that no test asks DNS. Add to it a name and its addresses; other names do not exist."""
    known = {"localhost": ["127.0.0.1"]}
    real = socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        name = host.decode() if isinstance(host, bytes) else host
        try:
            addresses = known.get(name) or [name and str(ipaddress.ip_address(name))]
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
        return [found for address in addresses for found in real(address, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def portal(tmp_path):
    yield (portal := Portal(tmp_path))
    check_read_model(portal)


@pytest.fixture
def postgres_portal(tmp_path, postgres):
    yield (portal := Portal(tmp_path, postgres.new_database()))
    check_read_model(portal)


@pytest.fixture(params=["portal", "postgres_portal"], ids=["sqlite", "postgresql"])
def each_portal(request):
    """Runs the test on both databases."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def web():
    with Web() as hosts:
        yield hosts

import socket

import pytest

from tests.support.agencies import Agencies


@pytest.fixture
def agencies(web, names):
    return Agencies(web, names)


@pytest.fixture
def servfail(names, monkeypatch):
    """Rules, each a function of a name, by which the stub resolver fails temporarily."""
    rules, stub = [], socket.getaddrinfo

    def getaddrinfo(host, *rest, **options):
        if any(rule(host) for rule in rules):
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return stub(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return rules

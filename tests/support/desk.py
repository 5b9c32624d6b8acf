"""The site, served from a thread of this process."""

import re
import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from linkhealth.web.app import create_app
from tests.support.programs import eventually

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@contextmanager
def serving(portal, day=0, port=0):
    """Gives the origin of a site whose clock is that many days ahead."""
    with portal.context(day) as context, socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(context, token=TOKEN)
        server = uvicorn.Server(uvicorn.Config(app, lifespan="on", log_config=None, proxy_headers=False, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started or not thread.is_alive())
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def visiting(portal, day=0, **options):
    """A stranger's client, unless it is given `headers=BEARER` or signs in."""
    options = {"follow_redirects": True, "timeout": 60, "verify": False, **options}
    with serving(portal, day) as origin, httpx.Client(base_url=origin, **options) as client:
        yield client


def sign_in(client, name="a curator"):
    answer = client.post("/sign-in", data={"token": TOKEN, "name": name}, follow_redirects=False)
    assert answer.status_code == 303


def form_key(client, path="/"):
    return re.search(r'name="form_key" value="([^"]+)"', client.get(path).text)[1]

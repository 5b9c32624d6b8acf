import subprocess

import pytest

from tests.support.programs import free_port, need, running
from tests.support.web import static

# Debian's rule for tunnels. Links name only addresses, and the name server is a closed port of this machine.
CONFIG = """
http_port 127.0.0.1:{port}
acl SSL_ports port 443
http_access deny CONNECT !SSL_ports
http_access {others} all
visible_hostname proxy.example
dns_nameservers 127.0.0.1
pid_filename none
access_log none
cache_log /dev/null
pinger_enable off
shutdown_lifetime 0 seconds
"""


@pytest.fixture(params=["allow", "deny"])
def serves_others(request, tmp_path, monkeypatch):
    port = free_port()
    (config := tmp_path / "squid.conf").write_text(CONFIG.format(port=port, others=request.param))
    command = [need("squid", "install squid", ["/usr/sbin"]), "-N", "-n", f"test{port}", "-f", config]
    for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{port}")
    with running(command, port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        yield request.param == "allow"


def test_a_port_that_the_proxy_forbids_is_unverifiable_if_it_serves_others(web, portal, serves_others):
    barred = web.url("/a.zip", static()).replace("http:", "https:")
    portal.load([barred, web.url("/a.zip", static())])
    portal.crawl(0, exit_code=0 if serves_others else 3)
    assert portal.column("health") == (["unverifiable", "healthy"] if serves_others else ["unchecked"] * 2)
    portal.run("crawl", "--only", barred, exit_code=0 if serves_others else 3)

"""A real CKAN on 127.0.0.1, with its Solr and Redis. It is slow to start, so tests share one.

A test module imports the fixture `ckan`, sets `pytestmark = IN_CKAN_GROUP`, and keeps to an organisation of its own.
"""

import os
import re
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.support.programs import PROJECT, eventually, free_port, need, running

IN_CKAN_GROUP = pytest.mark.xdist_group("ckan")
_CKAN, _SOLR = (PROJECT / ".tools" / name for name in ("ckan", "solr"))
# One process sets CKAN up and serves it, as each of its commands takes seconds to start.
_SET_UP_AND_SERVE = """
import pathlib, sys
from ckan import model
from ckan.cli import load_config
from ckan.config.middleware import make_app
from ckan.plugins.toolkit import get_action
from werkzeug.serving import run_simple
app = make_app(load_config("ckan.ini"))
app._wsgi_app.jinja_env.auto_reload = True
with app._wsgi_app.test_request_context():
    model.repo.init_db()
    name = get_action("get_site_user")({"ignore_auth": True}, {})["name"]
    made = get_action("api_token_create")({"ignore_auth": True, "user": name}, {"user": name, "name": "tests"})
    model.repo.commit_and_remove()
pathlib.Path("token").write_text(made["token"])
run_simple("127.0.0.1", int(sys.argv[1]), app, threaded=True)
"""


@dataclass
class Ckan:
    url: str
    token: str  # a sysadmin's
    templates: Path  # files put here extend CKAN's own

    def call(self, action, **data):
        headers = {"Authorization": self.token}
        answer = httpx.post(f"{self.url}/api/3/action/{action}", json=data, headers=headers, timeout=120)
        assert answer.status_code == 200, answer.text
        return answer.json()["result"]

    def organisation(self):
        """The name of a new organisation."""
        return self.call("organization_create", name=f"org-{uuid.uuid4().hex[:8]}")["name"]

    def dataset(self, organisation, resources=(), **fields):
        """A resource is a URL, or a dict of fields."""
        resources = [{"url": resource} if isinstance(resource, str) else resource for resource in resources]
        fields = {"name": f"data-{uuid.uuid4().hex[:8]}", "owner_org": organisation, "resources": resources, **fields}
        return self.call("package_create", **fields)


_shared = []  # pytest makes a fixture anew for each module that imports it


@pytest.fixture(scope="session")
def ckan(tmp_path_factory, postgres):
    with ExitStack() as stack:
        if not _shared:
            _shared.append(stack.enter_context(_ckan(tmp_path_factory.mktemp("ckan"), postgres.new_database())))
        yield _shared[0]


@contextmanager
def _ckan(folder, database_url):
    need("ckan", "run .ci/install/ckan", [_CKAN / "bin"])
    redis = need("redis-server", "run .ci/install/ckan")
    port, solr_port, redis_port = free_port(), free_port(), free_port()
    url, templates = f"http://127.0.0.1:{port}", folder / "templates"
    (templates / "home").mkdir(parents=True)
    (templates / "home" / "robots.txt").write_text("User-agent: *\nDisallow: /api/\n")  # without its Crawl-Delay
    (templates / "package" / "snippets").mkdir(parents=True)
    for name in ("resource_read.html", "snippets/resource_item.html"):  # CKAN notices a changed file, but not a new one
        (templates / "package" / name).write_text("{% ckan_extends %}")
    (folder / "storage").mkdir()
    (folder / "ckan.ini").write_text(f"""[app:main]
SECRET_KEY = a-secret-for-tests-that-is-long-enough
sqlalchemy.url = {database_url}
solr_url = http://127.0.0.1:{solr_port}/solr/ckan
ckan.redis.url = redis://127.0.0.1:{redis_port}/0
ckan.site_url = {url}
ckan.site_id = tests
ckan.plugins =
ckan.gravatar_default = disabled
ckan.storage_path = {folder / "storage"}
extra_template_paths = {templates}
[loggers]
keys = root
[handlers]
keys =
[formatters]
keys =
[logger_root]
handlers =
""")
    with (folder / "log").open("w") as log:
        quiet = {"cwd": folder, "stdout": log, "stderr": subprocess.STDOUT}
        with (
            running([redis, "--bind", "127.0.0.1", "--port", redis_port, "--save", ""], redis_port, **quiet),
            _solr(folder / "solr", solr_port, log),
            running([_CKAN / "bin" / "python", "-I", "-c", _SET_UP_AND_SERVE, port], port, **quiet),
        ):
            yield Ckan(url, (folder / "token").read_text(), templates)


@contextmanager
def _solr(home, port, log):
    java = need("java", "run .ci/install/ckan", [_SOLR / "bin"])
    server = next(_SOLR.glob("**/server/start.jar")).parent
    shutil.copytree(server / "solr" / "configsets" / "_default" / "conf", home / "ckan" / "conf")
    schema = next(_CKAN.glob("lib/*/site-packages/ckan/config/solr/schema.xml"))
    shutil.copy(schema, home / "ckan" / "conf" / "managed-schema.xml")
    config = home / "ckan" / "conf" / "solrconfig.xml"  # CKAN's schema has no types for guessed fields
    config.write_text(re.sub(r"\$\{update.autoCreateFields:true}", "false", config.read_text()))
    (home / "ckan" / "core.properties").write_text("name=ckan\n")
    properties = {"solr.solr.home": home, "solr.log.dir": home, "solr.install.dir": server.parent, "jetty.port": port}
    properties |= {"jetty.home": server, "solr.jetty.host": "127.0.0.1", "host": "127.0.0.1"}
    command = [java, "-Xmx400m", "-XX:TieredStopAtLevel=1", *(f"-D{key}={value}" for key, value in properties.items())]

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/solr/ckan/select?q=*:*", timeout=60).is_success

    options = {"cwd": server, "stdout": log, "stderr": subprocess.STDOUT, "env": {"PATH": os.environ["PATH"]}}
    with running([*command, "-jar", "start.jar", "--module=http"], port, **options):
        eventually(is_ready, 120)
        yield

"""Real servers that list their files. Each serves what a folder holds, and yields that folder's URL."""

import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import httpx

from tests.support.programs import PROJECT, free_port, need, running

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def nginx(root):
    program, port, home = need("nginx", "install nginx", ["/usr/sbin"]), free_port(), root.parent
    temporary = "".join(f"{kind}_temp_path {home};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (home / "nginx.conf").write_text(f"""daemon off; master_process off; pid {home}/nginx.pid; events {{}}
http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; root {root}; autoindex on; }} }}""")
    with running([program, "-e", "stderr", "-c", home / "nginx.conf"], port, **_QUIET):
        yield f"http://127.0.0.1:{port}/"


@contextmanager
def apache(root, options="FancyIndexing HTMLTable"):
    program, port, home = (
        need("apache2", "install Apache (Debian: apache2-bin)", ["/usr/sbin"]),
        free_port(),
        root.parent,
    )
    names = ("mpm_event", "authz_core", "autoindex", "dir")
    modules = "".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n" for name in names)
    (home / "apache.conf").write_text(f"""{modules}ServerName localhost
Listen 127.0.0.1:{port}
PidFile {home}/apache.pid
ErrorLog {home}/apache.log
DocumentRoot {root}
Options Indexes
IndexOptions {options}
""")
    with running([program, "-X", "-d", home, "-f", home / "apache.conf"], port, **_QUIET):
        yield f"http://127.0.0.1:{port}/"


@contextmanager
def ftp(root):
    port = free_port()
    with running([sys.executable, "-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-d", root], port, **_QUIET):
        yield f"ftp://127.0.0.1:{port}/"


@contextmanager
def s3(root):
    """Moto, with a copy of the folder as it is at the start."""
    program, port = need("moto_server", "run .ci/install/listings", [PROJECT / ".tools/moto/bin"]), free_port()
    bucket = f"http://127.0.0.1:{port}/charts/"
    with (
        running([program, "-H", "127.0.0.1", "-p", port], port, **_QUIET),
        httpx.Client(headers={"x-amz-acl": "public-read"}, trust_env=False, timeout=60) as client,
    ):
        client.put(bucket.rstrip("/")).raise_for_status()
        for path in root.rglob("*"):
            if path.is_file():
                client.put(bucket + quote(str(path.relative_to(root))), content=path.read_bytes()).raise_for_status()
        yield bucket

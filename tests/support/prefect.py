"""Runs `linkhealth schedule` as a user would, and reads Prefect through its REST API."""

import os
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.programs import LINKHEALTH, eventually, need, running

PATIENCE = 240  # seconds

# Loaded by every Python process below the command: it refuses, and notes, any approach to another machine.
_FENCE = """
import sys

def fence(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host and host not in ("localhost", "::1") and not host.startswith("127."):
        with open({log!r}, "a") as log:
            print(host, file=log)
        raise OSError("tests stay on loopback")

sys.addaudithook(fence)
"""


class Prefect:
    """The way to one server, for tests and for the processes that they start."""

    def __init__(self, folder, port):
        self.port, self.home = port, folder / "linkhealth-prefect"
        self._url = f"http://127.0.0.1:{port}/api"
        self._fence, self._outside = folder / "fence", folder / "outside.log"
        self._fence.mkdir()
        self._outside.touch()
        (self._fence / "sitecustomize.py").write_text(_FENCE.format(log=str(self._outside)))

    @property
    def outside_hosts(self):
        return self._outside.read_text().split()

    @property
    def password(self):
        return (self.home / "password").read_text()

    def environment(self, join=True, **more):
        """Without `join`, the command starts the server. CI is left out, since it would silence the analytics."""
        ours = ("PREFECT_", "LINKHEALTH_", "DO_NOT_TRACK", "CI")
        kept = {k: v for k, v in os.environ.items() if not k.startswith(ours) and not k.lower().endswith("_proxy")}
        kept |= {"PYTHONPATH": str(self._fence), "PREFECT_WORKER_QUERY_SECONDS": "2"}
        if join:
            kept |= {"PREFECT_API_URL": self._url, "PREFECT_API_AUTH_STRING": self.password}
            kept |= {"PREFECT_HOME": str(self.home / "client")}
        return kept | more

    @contextmanager
    def machine(self, portal, *words, join=True):
        """`linkhealth schedule`, from when it takes runs."""
        command = [*LINKHEALTH, "schedule", "--config", portal.config, *words]
        path = portal.folder / f"schedule{len(list(portal.folder.glob('schedule*.log')))}.log"
        options = {"env": self.environment(join), "cwd": self._fence, "stderr": subprocess.STDOUT}
        with path.open("w") as log, running(command, stdout=log, start_new_session=True, **options) as process:
            machine = Machine(process, path)
            try:
                eventually(lambda: "Taking runs" in machine.said or process.poll() is not None, PATIENCE)
                assert process.poll() is None
                yield machine
            finally:
                print(machine.said)

    def ask(self, method, path, body=None):
        auth = tuple(self.password.split(":"))

        def unless_busy():  # 503 says that its SQLite was locked; Prefect's own client tries again too
            answer = httpx.request(method, self._url + path, json=body, auth=auth, timeout=60, trust_env=False)
            return answer.status_code != 503 and answer

        return eventually(unless_busy).raise_for_status().json()

    def deployment(self, flow, pool="linkhealth"):
        return self.ask("GET", f"/deployments/name/linkhealth-{flow}/{pool}")

    def start(self, flow, pool="linkhealth", at=None):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": at and at.isoformat()}}
        return self.ask("POST", f"/deployments/{self.deployment(flow, pool)['id']}/create_flow_run", {"state": state})

    def runs(self, flow, pool="linkhealth", state=None):
        wanted = {"deployments": {"id": {"any_": [self.deployment(flow, pool)["id"]]}}, "sort": "START_TIME_ASC"}
        return [run for run in self.ask("POST", "/flow_runs/filter", wanted) if state in (None, run["state_type"])]

    def ended(self, run):
        """Waits for the run's end, and returns it as it is then."""

        def if_ended():
            now = self.ask("GET", f"/flow_runs/{run['id']}")
            return now["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and now

        return eventually(if_ended, PATIENCE)

    def task_states(self, run):
        tasks = self.ask("POST", "/task_runs/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})
        return {task["name"].rpartition("-")[0]: task["state_type"] for task in tasks}

    def summary(self, run):
        (artifact,) = self.ask("POST", "/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}})
        return artifact["data"]


class Machine:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def said(self):
        return self._log.read_text()

    @property
    def children(self):
        listed = [need("ps", "install procps"), "-A", "-o", "pid=", "-o", "ppid="]
        pairs = (map(int, line.split()) for line in subprocess.check_output(listed, text=True).splitlines())
        return [pid for pid, parent in pairs if parent == self.process.pid]

    def is_running(self, run):
        return run["infrastructure_pid"] in map(str, self.children)


def is_alive(pid):
    state = subprocess.run([need("ps", "install procps"), "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")

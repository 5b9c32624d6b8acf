"""The main loop of `linkhealth schedule`: it keeps the flows registered, runs the workers and recovers lost runs."""

import threading
from collections.abc import Callable

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectNotFound

from linkhealth.domain.masking import mask
from linkhealth.errors import LinkhealthError
from linkhealth.services.schedule import Timetable, next_runs, timetable, unattended_settings
from linkhealth.settings import Settings

from .deployments import register
from .recovery import Recovery
from .worker import running_workers

_POLL_SECONDS = 5


class PrefectUnavailable(LinkhealthError):
    exit_code = 3


class Supervisor:
    def __init__(self, settings: Settings, only_worker: bool, echo: Callable[[str], None]) -> None:
        self._pool, self._only_worker, self._echo = settings.schedule.work_pool, only_worker, echo
        self._registered: Timetable | None = None

    def run(self, stop: threading.Event) -> None:
        with get_client(sync_client=True) as client:
            recovery, last_warning = Recovery(client, self._pool), None
            self._poll(client, recovery)  # before any run is taken, so that missed ones are cleared away first
            with running_workers(self._pool) as are_alive:
                self._echo(f"Taking runs from the work pool {self._pool}. Ctrl-C stops.")
                while not stop.wait(_POLL_SECONDS):
                    if not are_alive():
                        raise PrefectUnavailable("The worker has lost touch with Prefect, and has given up.")
                    try:
                        self._poll(client, recovery)
                        last_warning = None
                    except LinkhealthError as error:
                        if str(error) != last_warning:
                            self._echo(f"Warning: {error}")
                        last_warning = str(error)

    def _poll(self, client: SyncPrefectClient, recovery: Recovery) -> None:
        settings = unattended_settings(many_machines=self._only_worker)
        try:
            if not self._only_worker and (times := timetable(settings)) != self._registered:
                register(client, self._pool, times)
                self._registered = times
                self._announce(settings)
            recovery.run(settings)
        except ObjectNotFound:
            self._registered = None
            raise PrefectUnavailable(
                f"Prefect has no flows for {self._pool}. Start linkhealth schedule first."
            ) from None
        except httpx.HTTPError as error:
            cause = f"it answers {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
            raise PrefectUnavailable(mask(f"Prefect at {client.api_url} cannot be used: {cause}.")) from None

    def _announce(self, settings: Settings) -> None:
        now = settings.clock()()
        night, day = (f"{moment:%A %Y-%m-%d %H:%M}" for moment in next_runs(settings, now))
        self._echo(f"Next ingest and crawl: {night} ({settings.timezone}).")
        self._echo(f"Next confirming run and mail: {day} ({settings.timezone}).")
        if settings.calendar.is_open(now):
            self._echo("The window is open, so tonight's run starts now, unless it has already.")

"""What a machine does for as long as `linkhealth schedule` runs."""

import threading
from collections.abc import Callable

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectNotFound

from linkhealth.domain.urls import mask
from linkhealth.errors import LinkhealthError
from linkhealth.services.schedule import Timetable, next_runs, timetable, unattended_settings
from linkhealth.settings import Settings

from .deployments import register
from .watch import Watch
from .worker import working

_ROUND_SECONDS = 5


class PrefectAway(LinkhealthError):
    exit_code = 3


class Duty:
    def __init__(self, settings: Settings, only_worker: bool, say: Callable[[str], None]) -> None:
        self._pool, self._only_worker, self._say = settings.schedule.work_pool, only_worker, say
        self._registered: Timetable | None = None

    def keep(self, stop: threading.Event) -> None:
        with get_client(sync_client=True) as client:
            watch, trouble = Watch(client, self._pool), None
            self._round(client, watch)  # before any run is taken, so that missed ones are cleared away first
            with working(self._pool) as is_working:
                self._say(f"Taking runs from the work pool {self._pool}. Ctrl-C stops.")
                while not stop.wait(_ROUND_SECONDS):
                    if not is_working():
                        raise PrefectAway("The worker has lost touch with Prefect, and has given up.")
                    try:
                        self._round(client, watch)
                        trouble = None
                    except LinkhealthError as error:
                        if str(error) != trouble:
                            self._say(f"Warning: {error}")
                        trouble = str(error)

    def _round(self, client: SyncPrefectClient, watch: Watch) -> None:
        settings = unattended_settings(many_machines=self._only_worker)
        try:
            if not self._only_worker and (times := timetable(settings)) != self._registered:
                register(client, self._pool, times)
                self._registered = times
                self._announce(settings)
            watch.look(settings)
        except ObjectNotFound:
            self._registered = None
            raise PrefectAway(f"Prefect has no flows for {self._pool}. Start linkhealth schedule first.") from None
        except httpx.HTTPError as error:
            cause = f"it answers {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
            raise PrefectAway(mask(f"Prefect at {client.api_url} cannot be used: {cause}.")) from None

    def _announce(self, settings: Settings) -> None:
        now = settings.clock()()
        night, day = (f"{moment:%A %Y-%m-%d %H:%M}" for moment in next_runs(settings, now))
        self._say(f"Next ingest and crawl: {night} ({settings.timezone}).")
        self._say(f"Next confirming run and mail: {day} ({settings.timezone}).")
        if settings.calendar.is_open(now):
            self._say("The window is open, so tonight's run starts now, unless it has already.")

"""What a run tells Prefect. All of it passes through here, so that no secret does."""

import logging
import signal
import textwrap
from collections.abc import Callable
from typing import NamedTuple, Self

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from linkhealth.domain.text import printable
from linkhealth.domain.urls import mask
from linkhealth.errors import LinkhealthError
from linkhealth.logs import log_to_stderr

log = logging.getLogger(__name__)


class Told(NamedTuple):
    """How a step went."""

    text: str
    failed: bool = False
    interrupted: bool = False


class Journal:
    """Runs a flow's steps, and leaves their summary as an artifact however the block ends."""

    def __init__(self, key: str) -> None:
        self._key = f"linkhealth-{key}"
        self._lines: list[str] = []
        self._failed: list[str] = []

    def __enter__(self) -> Self:
        log_to_stderr()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # As a code block, since a catalogue's words must not become Markdown.
        text = "\n".join([*self._lines, "Stopped before its end."] if kind else self._lines)
        create_markdown_artifact(textwrap.indent(text, "    "), key=self._key)

    def step(self, name: str, work: Callable[[], Told]) -> None:
        """A failure is noted, and does not stop the steps that follow."""
        try:
            told = work()
        except LinkhealthError as error:
            told = Told(str(error), failed=True)
        except Exception as error:  # Prefect would publish its text, which could hold anything
            log.exception("The step %s failed.", name)
            told = Told(f"{type(error).__name__}. The details are in the worker's own log.", failed=True)
        self.note(name, told)
        if told.interrupted:  # the crawl held the signal back while it stored its results
            signal.raise_signal(signal.SIGTERM)

    def note(self, name: str, told: Told) -> None:
        text = "\n  ".join(printable(line) for line in mask(told.text).splitlines())
        self._lines.append(f"{name}{' failed' if told.failed else ''}: {text}")
        get_run_logger().log(logging.ERROR if told.failed else logging.INFO, "%s", self._lines[-1])
        if told.failed:
            self._failed.append(name)

    @property
    def state(self) -> State[None]:
        return Failed(message=f"Failed: {', '.join(self._failed)}.") if self._failed else Completed()

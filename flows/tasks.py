"""Runs a flow's steps as Prefect tasks. All text for Prefect passes through here, so that no secret reaches it."""

import logging
import signal
import textwrap
from collections.abc import Callable
from typing import Self

from prefect import get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from linkhealth.domain.masking import mask
from linkhealth.domain.text import printable
from linkhealth.errors import LinkhealthError
from linkhealth.logs import log_to_stderr
from linkhealth.services.steps import StepResult

log = logging.getLogger(__name__)


class Steps:
    """The steps of one flow run. Their summary becomes an artifact however the `with` block ends."""

    def __init__(self, flow_name: str) -> None:
        self._artifact_key = f"linkhealth-{flow_name}"
        self._lines: list[str] = []
        self._failed: list[str] = []

    def __enter__(self) -> Self:
        log_to_stderr()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # The summary is a code block, since a catalogue's words must not become Markdown.
        text = "\n".join([*self._lines, "Stopped before its end."] if kind else self._lines)
        create_markdown_artifact(textwrap.indent(text, "    "), key=self._artifact_key)

    def run(self, name: str, step: Callable[[], StepResult]) -> None:
        """Run a step as a task. A step that fails does not stop those that follow."""
        interrupted = False

        @task(name=name, cache_policy=NO_CACHE, persist_result=False)
        def as_task() -> State[None]:  # it has no parameters, so Prefect is handed no setting
            nonlocal interrupted
            result = _result_of(name, step)
            interrupted = result.interrupted
            return (Failed if result.failed else Completed)(message=self.record(name, result))

        as_task(return_state=True)
        if interrupted:  # the crawl held the signal back while it stored its results
            signal.raise_signal(signal.SIGTERM)

    def record(self, name: str, result: StepResult) -> str:
        """Add a result to the summary and to Prefect's log. Returns its text, with secrets masked."""
        text = "\n  ".join(printable(line) for line in mask(result.text).splitlines())
        self._lines.append(f"{name}{' failed' if result.failed else ''}: {text}")
        get_run_logger().log(logging.ERROR if result.failed else logging.INFO, "%s", self._lines[-1])
        if result.failed:
            self._failed.append(name)
        return text

    @property
    def state(self) -> State[None]:
        return Failed(message=f"Failed: {', '.join(self._failed)}.") if self._failed else Completed()


def _result_of(name: str, step: Callable[[], StepResult]) -> StepResult:
    try:
        return step()
    except LinkhealthError as error:
        return StepResult(str(error), failed=True)
    except Exception as error:  # Prefect would publish the error's text, which could hold anything
        log.exception("The step %s failed.", name)
        return StepResult(f"{type(error).__name__}. The details are in the worker's own log.", failed=True)

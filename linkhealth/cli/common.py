"""What all commands share: the configuration, errors without tracebacks, and the progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from traceback import clear_frames
from typing import TYPE_CHECKING, Any

import click

from linkhealth.errors import LinkhealthError
from linkhealth.progress import Progress, no_progress
from linkhealth.tuning import relaxed_gc, skip_gc_at_exit

if TYPE_CHECKING:
    from linkhealth.services.context import Context
    from linkhealth.settings import Settings

PARTLY_DONE = 3


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # its encoding may lack a title's letters, as on Windows in a pipe
            sys.stdout.reconfigure(errors="replace")
        try:
            skip_gc_at_exit()
            with relaxed_gc():
                return super().invoke(ctx)
        except LinkhealthError as error:
            warn(f"Error: {error}")
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            warn("Interrupted. What was done so far is kept.")
            ctx.exit(PARTLY_DONE)
        except (MemoryError, ExceptionGroup) as error:
            if isinstance(error, ExceptionGroup) and not error.subgroup(MemoryError):
                raise
            clear_frames(error.__traceback__)  # frees what the command held, to leave room for the message
            click.echo("Error: Out of memory. What was done so far is kept. Give linkhealth more, and rerun.", err=True)
            ctx.exit(PARTLY_DONE)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            warn(f"Error: {error.strerror or error}" + (f": {error.filename}." if error.filename else "."))
            ctx.exit(PARTLY_DONE)


def _remember_config(ctx: click.Context, _: click.Parameter, path: str | None) -> None:
    if path:
        ctx.meta["config"] = path


config_option = click.option(
    "--config",
    metavar="FILE",
    expose_value=False,
    callback=_remember_config,
    help="The configuration. Default: $LINKHEALTH_CONFIG, or ./linkhealth.toml if there is one.",
)
simulate_day_option = click.option(
    "--simulate-day",
    type=click.IntRange(0, 36500),
    metavar="N",
    help="Set the clock N days ahead. Needs rehearsal = true.",
)


def given_config() -> str | None:
    return click.get_current_context().meta.get("config")


def load() -> "Settings":
    from linkhealth.logs import log_to_stderr
    from linkhealth.settings import load_settings

    log_to_stderr()
    return load_settings(given_config())


def connect(settings: "Settings", *, writes: bool = False, simulate_day: int | None = None) -> "Context":
    """The database is closed when the command ends."""
    from linkhealth.services.context import Context

    context = Context.open(settings, writes=writes, clock=settings.clock(simulate_day))
    return click.get_current_context().with_resource(context)


def warn(message: str) -> None:
    from linkhealth.domain.text import printable

    click.echo(printable(message), err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as rich
    from rich.console import Console

    label = rich.TextColumn("{task.description}", markup=False)
    columns = (label, rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeElapsedColumn())
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)

"""How long jobs say where they are, without knowing who is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # what is being done, how many are done, and of how many


def no_progress(task: str, done: int, total: int | None) -> None:
    """The default: nobody is watching."""

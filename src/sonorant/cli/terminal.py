"""Messages and progress bars. They go to standard error; results go to standard output."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sonorant.types import Progress


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


def one_line(text: str) -> str:
    """File names and words are users' text, and must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def show_messages() -> None:
    logger = logging.getLogger("sonorant")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Messages()]


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; elsewhere, a line as each stage starts."""
    if not sys.stderr.isatty():
        seen: set[str] = set()

        def announce(stage: str, done: float, total: float) -> None:
            if stage not in seen:
                seen.add(stage)
                say(f"{stage} ...")

        yield announce
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:

        def update(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update

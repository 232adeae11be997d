"""The one progress display. It is drawn only when asked, so no thread runs beside a sample."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich import progress

_BAR_EVERY_S, _LINE_EVERY_S = 0.25, 10.0


class Progress:
    """A terminal gets a bar. A file or a pipe gets a line now and then."""

    def __init__(
        self, stream: TextIO | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.stream = stream or sys.stderr
        self.clock, self.drawn_at, self.is_drawn = clock, float("-inf"), False

    @cached_property
    def bar(self) -> progress.Progress | None:
        """Rich is imported only when a terminal is first drawn on."""
        if not self.stream.isatty():
            return None
        from rich import console, progress

        made = progress.Progress(
            progress.BarColumn(24),
            progress.TextColumn("{task.description}"),
            console=console.Console(file=self.stream, markup=False, highlight=False),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        made.add_task("")
        return made if made.console.is_interactive else None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, done: int, total: int, text: str) -> None:
        every_s = _BAR_EVERY_S if self.bar else _LINE_EVERY_S
        if done < total and self.clock() - self.drawn_at < every_s:
            return
        self.drawn_at = self.clock()
        if bar := self.bar:
            bar.start()
            bar.console.show_cursor()  # or a run that is killed would leave it hidden
            bar.update(bar.task_ids[0], completed=done, total=total, description=text, refresh=True)
            self.is_drawn = True
        else:
            self.say(text)

    def say(self, text: str) -> None:
        self.clear()
        print(text, file=self.stream, flush=True)

    def clear(self) -> None:
        """Take the bar away, before anything else is printed."""
        if self.is_drawn and self.bar:
            self.bar.stop()
            self.is_drawn = False

"""The one progress display. It is drawn only when asked, so no thread runs beside a sample."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TextIO

from rich import progress
from rich.console import Console

_BAR_EVERY_S, _LINE_EVERY_S = 0.25, 10.0


class Progress:
    """A terminal gets a bar. A file or a pipe gets a line now and then."""

    def __init__(
        self, stream: TextIO | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.console = Console(file=stream or sys.stderr, markup=False, highlight=False)
        self.bar = progress.Progress(
            progress.BarColumn(24),
            progress.TextColumn("{task.description}"),
            console=self.console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.task = self.bar.add_task("")
        self.clock, self.drawn_at = clock, float("-inf")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self, done: int, total: int, text: str) -> None:
        every_s = _BAR_EVERY_S if self.console.is_interactive else _LINE_EVERY_S
        if done < total and self.clock() - self.drawn_at < every_s:
            return
        self.drawn_at = self.clock()
        if self.console.is_interactive:
            self.bar.start()
            self.console.show_cursor()  # or a run that is killed would leave it hidden
            self.bar.update(self.task, completed=done, total=total, description=text, refresh=True)
        else:
            self.say(text)

    def say(self, text: str) -> None:
        self.clear()
        self.console.print(text, soft_wrap=True)

    def clear(self) -> None:
        """Take the bar away, before anything else is printed."""
        if self.bar.live.is_started:
            self.bar.stop()

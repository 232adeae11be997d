"""Jobs done and time left, in place of Snakemake's paragraph for every job.

It is drawn when a job has ended and before the next starts, never beside a measurement.
"""

from __future__ import annotations

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import TextIO

from onnxbench.analysis.wording import duration

_QUIETED = ("job_info", "job_started", "job_finished", "shellcmd", "progress")
_BAR = 24


class Progress(logging.Filter):
    """`pending` counts the samples to come for each case, whose first one predicts the others."""

    def __init__(
        self,
        pending: Callable[[], Counter[str]],
        stream: TextIO = sys.stderr,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__()
        self.pending, self.stream, self.clock = pending, stream, clock
        self.case_of: dict[int, str] = {}
        self.taken: Counter[str] = Counter()
        self.spent_s: dict[str, float] = {}
        self.last_end, self.last_drawn = clock(), -1e9
        self.line_is_open = False

    def filter(self, record: logging.LogRecord) -> bool:
        fields, event = vars(record), str(getattr(record, "event", ""))
        if event == "job_info" and "case" in (wildcards := dict(fields.get("wildcards") or {})):
            self.case_of[fields["jobid"]] = wildcards["case"]
        elif event == "job_finished":
            self._finished(self.case_of.pop(fields["job_id"], None))
        elif event == "progress":
            self._draw(fields["done"], fields["total"])
        if event in _QUIETED or record.msg == "Select jobs to execute...":
            return False
        self.close_line()
        return True

    def close_line(self) -> None:
        if self.line_is_open:
            self.stream.write("\n")
        self.line_is_open = False

    def _finished(self, case: str | None) -> None:
        now = self.clock()
        if case:
            self.taken[case] += 1
            self.spent_s[case] = self.spent_s.get(case, 0.0) + now - self.last_end
        self.last_end = now

    def left_s(self) -> float | None:
        if not self.taken:
            return None
        means = {case: self.spent_s[case] / count for case, count in self.taken.items()}
        usual = sum(means.values()) / len(means)
        return sum(n * means.get(case, usual) for case, n in (self.pending() - self.taken).items())

    def _draw(self, done: int, total: int) -> None:
        live = self.stream.isatty()
        if done < total and self.clock() - self.last_drawn < (0.25 if live else 10):
            return
        self.last_drawn, left_s = self.clock(), self.left_s()
        text = f"{done} of {total} jobs done"
        text += f", about {duration(left_s)} left" if left_s is not None else ""
        filled = _BAR * done // max(total, 1)
        bar = f"\r\x1b[K[{'#' * filled}{'.' * (_BAR - filled)}] "
        self.stream.write(bar + text if live else text + "\n")
        self.stream.flush()
        self.line_is_open = live

"""Jobs done and time left, in place of Snakemake's paragraph for every job.

It is drawn when a job has ended and before the next starts, never beside a measurement.
"""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable

from onnxbench.analysis.wording import duration
from onnxbench.process.progress import Progress

_QUIETED = ("job_info", "job_started", "job_finished", "shellcmd", "progress")


class JobProgress(logging.Filter):
    """`pending` counts the samples to come for each case, whose first one predicts the others."""

    def __init__(
        self,
        pending: Callable[[], Counter[str]],
        display: Progress,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__()
        self.pending, self.display, self.clock = pending, display, clock
        self.after_manifest: Callable[[], object] | None = None
        """If set, it takes over the screen once the manifest is written."""
        self._manifest_job: int | None = None
        self._has_screen = True
        self.case_of: dict[int, str] = {}
        self.taken: Counter[str] = Counter()
        self.spent_s: dict[str, float] = {}
        self.last_end = clock()

    def filter(self, record: logging.LogRecord) -> bool:
        fields, event = vars(record), str(getattr(record, "event", ""))
        if event == "job_info" and "case" in (wildcards := dict(fields.get("wildcards") or {})):
            self.case_of[fields["jobid"]] = wildcards["case"]
        elif event == "job_info" and fields.get("rule_name") == "settle":
            self.display.clear()  # it has a display of its own
        elif event == "job_info" and fields.get("rule_name") == "environment":
            self.display.say("Installing a library in an environment of its own.")
        elif event == "job_info" and fields.get("rule_name") == "manifest":
            self._manifest_job = fields["jobid"]
        elif event == "job_finished" and fields["job_id"] == self._manifest_job:
            self._hand_over()
        elif event == "job_finished":
            self._finished(self.case_of.pop(fields["job_id"], None))
        elif event == "progress" and self._has_screen:
            self._draw(fields["done"], fields["total"])
        if event in _QUIETED or record.msg == "Select jobs to execute...":
            return False
        self.display.clear()
        return True

    def _hand_over(self) -> None:
        if self.after_manifest:
            self.display.clear()
            self._has_screen = False
            self.after_manifest()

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
        text = f"{done} of {total} jobs done"
        if (left_s := self.left_s() or 0) >= 1:
            text += f", about {duration(left_s)} left"
        self.display.show(done, total, text)

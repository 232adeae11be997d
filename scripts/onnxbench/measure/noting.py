"""Collect the files that a worker touches, from its own notes and from the kernel's events."""

from __future__ import annotations

import fcntl
import os
import sys

from onnxbench.measure import reads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import Notes


class Noting:
    def __init__(self, case: Case) -> None:
        path = f"{case['scratch']}/notes"
        with open(path, "a+b") as file:
            self.descriptor = fcntl.fcntl(file, fcntl.F_DUPFD, 3)
        os.remove(path)
        self.orders: Case = {
            "notes_descriptor": self.descriptor,
            "skipped": reads.skipped(case),
            "reach": {**case["reach"], "near": [], "watched": []},
        }
        """What the worker is told, which is no more than it needs."""
        self._opened: set[str] = set()
        self._openings = None
        if sys.platform == "linux" and case["reach"]["near"]:
            from onnxbench.measure.openings import Openings

            self._openings = Openings(case["reach"]["near"])

    def look(self, is_own: bool) -> None:
        """Collect the files opened since the last call, unless it was a rival's turn."""
        opened = self._openings.take() if self._openings else set()
        if is_own:
            self._opened |= opened

    def take(self) -> Notes:
        """Return the notes since the last call. The worker must not be running."""
        self.look(is_own=True)
        with open(self.descriptor, "r+b", closefd=False) as file:
            file.seek(0)
            words = os.fsdecode(file.read()).split("\0")[:-1]
            file.truncate(0)
        notes: Notes = {"near": sorted(self._opened)}
        self._opened.clear()
        for kind, text in zip(words[::2], words[1::2], strict=False):
            notes.setdefault(kind, []).append(text)
        return notes

    def close(self) -> None:
        if self._openings:
            self._openings.close()
        os.close(self.descriptor)

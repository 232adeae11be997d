"""Pay for a library's imports once in a round, by forking a worker for each operator case.

Imports would take most of a kernel's sample, and none of its metrics depends on their time. Each
round has new parents, so the rounds of a case stay independent. `worker/forking.py` is the
parent's own side.
"""

from __future__ import annotations

import marshal
import os
import signal

from onnxbench.measure import alone, reads
from onnxbench.measure.process import WorkerProcess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import Notes


class Parent(WorkerProcess):
    """A worker that imports, waits, and then measures in a child if it is safe to fork.

    Its attributes describe the present sample, imports included. It outlives only a child that
    ended cleanly and left no process behind.
    """

    def __init__(self, case: Case) -> None:
        self._folder = f"{case['scratch']}-{os.urandom(4).hex()}"
        os.mkdir(self._folder)
        self.is_idle = False
        self._of_imports: tuple[list[list[Any]], Notes] | None = None
        self._cpu_so_far_s = (0.0, 0.0)
        self._reaped: list[Any] = []
        super().__init__({**case, "scratch": self._folder, "is_parent": True})

    def take(self, case: Case) -> None:
        """Give an idle parent its next case."""
        assert self._of_imports
        self._begin({**case, "scratch": self._folder})
        self.messages, self.is_idle, self._reaped = list(self._of_imports[0]), False, []
        if self._noting:
            self._noting.look(is_own=False)
        self.order(marshal.dumps({**self.case, "started_at": self.started_at}, 4))

    def _hear(self, message: list[Any]) -> None:
        if message[0] == "forked":
            self.pid = message[1]
        elif message[0] == "reaped":
            self.pid, self._reaped = self.group, message[1:]
        else:
            if message[0] == "waiting" and not self._of_imports:
                self._of_imports = list(self.messages), self._noting.take() if self._noting else {}
            super()._hear(message)

    def _is_over(self) -> bool:
        return bool(self._reaped) or (self.pid == self.group and super()._is_over())

    def _conclude(self, exit_code: int, user_cpu_s: float, system_cpu_s: float) -> None:
        before_s, self._cpu_so_far_s = self._cpu_so_far_s, (user_cpu_s, system_cpu_s)
        super()._conclude(exit_code, user_cpu_s - before_s[0], system_cpu_s - before_s[1])
        if self._of_imports:
            self.notes = reads.merged(self._of_imports[1], self.notes)

    def _end_child(self) -> None:
        """Kill the child alone, and let the parent reap it, so that its CPU time is counted."""
        try:
            if os.getpgid(self.pid) != self.group:  # it crashed, and its number is another's now
                return
            os.kill(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            return
        self.order(b"")  # should the child have ended cleanly just now, this ends the parent
        self.signal(signal.SIGCONT)
        os.waitid(os.P_PID, self.group, os.WEXITED | os.WNOWAIT)

    def end(self) -> None:
        if self._reaped and not self.has_ended:
            is_alone, *cpu_s = self._reaped
            self._conclude(0, *cpu_s)
            alone.empty(self._folder)
            self.is_idle = True
            if not is_alone:
                self.dismiss()
        elif not self.has_ended:
            if self.pid != self.group:
                self._end_child()
            super().end()

    def dismiss(self) -> None:
        if self.is_idle:
            self.is_idle = False
            self.signal(signal.SIGKILL)
            os.waitpid(self.group, 0)
            self._release()

    def _release(self) -> None:
        super()._release()
        alone.empty(self._folder)
        os.rmdir(self._folder)


class Parents:
    """The parents of one round. No case may be given to them twice."""

    def __init__(self) -> None:
        self._by_rival: dict[object, Parent] = {}

    def start(self, case: Case) -> Parent:
        key = case["measure"], case["identity"]["implementation"], case["threads"]
        if (parent := self._by_rival.get(key)) and parent.is_idle:
            parent.take(case)
        else:
            parent = self._by_rival[key] = Parent(case)
        return parent

    def dismiss(self) -> None:
        """End the idle parents. Later cases get new ones."""
        for parent in self._by_rival.values():
            parent.dismiss()

    def __enter__(self) -> Parents:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()

"""Start a worker in a clean environment, hold it to its limits, and leave nothing of it alive."""

from __future__ import annotations

import fcntl
import marshal
import os
import select
import sys
import time

from onnxbench.measure import free_pages
from onnxbench.measure.noting import Noting
from onnxbench.measure.variables import for_worker
from onnxbench.process.descendants import children

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import Notes

BOOT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "boot.py")
_SIGKILL = 9
_WATCH_S = 0.2
_SUSPENDED_FROM_S = 3.0
_KEPT_BYTES = 4096


class Abandoned(Exception):
    """The process that started this one is gone."""


def _tie_to_us(pid: int, lifeline: int) -> None:
    """Have Linux kill the worker's group when our end of the pipe closes, even on `kill -9`."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -pid)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, _SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        try:
            with open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as file:
                file.write(b"1000")  # when memory runs out, the worker goes, not the run
        except OSError:
            pass


def _resident_mib(pid: int) -> float:
    """Return the resident memory of a process and its descendants."""
    try:
        with open(f"/proc/{pid}/statm", "rb") as file:
            own = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    except OSError:
        return 0.0
    return own + sum(map(_resident_mib, children(pid)))


def _pipe() -> tuple[int, int]:
    """Return a pipe whose descriptors lie above the standard streams, even if those are closed."""
    ends = os.pipe()
    first, second = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    for end in ends:
        os.close(end)
    return first, second


def _padding() -> bytes:
    """Return up to 16 KiB of padding, which gives each worker's heap another layout.

    A few bytes more in a name can move a library's peak memory by a tenth. With one layout for all
    of a rival's samples, that luck would pass for a sure difference.
    """
    return bytes(int.from_bytes(os.urandom(2), "little") % 2**14)


class WorkerProcess:
    """A worker, and what became of it. `case["scratch"]` is an empty folder that it may use."""

    def __init__(self, case: Case) -> None:
        self._begin(case)
        self._our_parent, self._received = os.getppid(), b""
        python = case["python"] or sys.executable
        variables = for_worker(case["python"], case["threads"], case.get("named_variables", ()))
        variables["XDG_CACHE_HOME"] = os.path.abspath(case["scratch"])  # no personal tuning cache
        (requests, self._orders), (self._results, from_worker) = _pipe(), _pipe()
        (self._output, printed), (lifeline, self._held) = _pipe(), _pipe()
        self._readers = [self._results, self._output]
        for descriptor in (requests, from_worker, lifeline):
            os.set_inheritable(descriptor, True)
        actions = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, printed, 1),
            (os.POSIX_SPAWN_DUP2, printed, 2),
        ]
        command = [python, BOOT, "measure.worker", str(requests), str(from_worker)]
        is_ours = not (case.get("adapter") or case["measure"].endswith(".py"))
        self._noting = None if is_ours or "reach" not in case else Noting(case)
        told: Case = {**case, **self._noting.orders} if self._noting else case
        self.started_at = time.time()
        spawned_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
        self.pid = os.posix_spawn(python, command, variables, file_actions=actions, setpgroup=0)
        self.group = self.pid
        _tie_to_us(self.pid, lifeline)
        for descriptor in (requests, from_worker, printed, lifeline):
            os.close(descriptor)
        if self._noting:
            os.set_inheritable(self._noting.descriptor, False)
        stamped = {**told, "spawned_ns": spawned_ns, "started_at": self.started_at}
        self.order(marshal.dumps({**stamped, "padding": _padding()}, 4))

    def _begin(self, case: Case) -> None:
        self.case, self.started_at = case, time.time()
        self.messages: list[list[Any]] = []
        self.notes: Notes = {}
        self.output_head = self.output_tail = b""
        self.output_bytes = self.exit_code = 0
        self.killed_for: str | None = None
        self.was_suspended = self.has_ended = False
        self.running_s = self.user_cpu_s = self.system_cpu_s = self.ended_at = 0.0

    def order(self, content: bytes) -> None:
        if self._noting:
            self._noting.look(is_own=False)
        view = memoryview(len(content).to_bytes(4, "little") + content)
        try:
            while view:
                view = view[os.write(self._orders, view) :]
        except BrokenPipeError:
            pass  # it has died, and its output will say why

    def resident_mib(self) -> float:
        return _resident_mib(self.pid)

    def _keep(self, printed: bytes) -> None:
        """Keep the start and the end of the output, since either may hold the cause of a crash."""
        self.output_bytes += len(printed)
        self.output_head += printed[: _KEPT_BYTES - len(self.output_head)]
        self.output_tail = (self.output_tail + printed)[-_KEPT_BYTES:]

    def _receive(self, data: bytes) -> None:
        received, position = self._received + data, 0
        while position + 4 <= len(received):
            end = position + 4 + int.from_bytes(received[position : position + 4], "little")
            if end > len(received):
                break
            self._hear(marshal.loads(received[position + 4 : end]))
            position = end
        self._received = received[position:]

    def _hear(self, message: list[Any]) -> None:
        if message == ["progress"]:  # the time limit holds for each part of long work
            self.running_s = 0.0
        elif message[0] == "needs memory":
            self.messages.append(["note", {"taken_back_bytes": free_pages.take_back(message[1])}])
            if self._noting:
                self._noting.look(is_own=True)
            self.order(b"")
        else:
            self.messages.append(message)

    def _is_over(self) -> bool:
        """Say whether the worker has said all. A child that it forked may keep the pipe open."""
        return ["done"] in self.messages[-1:]

    def watch(self) -> bool:
        """Let the worker run until it waits for its turn (True), or has ended (False)."""
        seen, before = len(self.messages), time.monotonic()
        limit_mib = self.case.get("memory_limit_mib")
        while self._results in self._readers:
            for descriptor in select.select(self._readers, [], [], _WATCH_S)[0]:
                if data := os.read(descriptor, 1 << 16):
                    (self._receive if descriptor == self._results else self._keep)(data)
                else:
                    self._readers.remove(descriptor)
            now = time.monotonic()
            if now - before > _SUSPENDED_FROM_S:  # we were stopped, or the machine slept
                self.was_suspended, before = True, now
            self.running_s, before = self.running_s + now - before, now
            if os.getppid() != self._our_parent:
                raise Abandoned
            if self._is_over():
                break
            if self.running_s > self.case["timeout_s"]:
                self.killed_for = "time"
            elif limit_mib and self.resident_mib() > limit_mib:
                self.killed_for = "memory"
            if self.killed_for:
                break
            if len(self.messages) > seen and self.messages[-1][0] == "waiting":
                if self._noting:
                    self._noting.look(is_own=True)
                return True
        self.end()
        return False

    def signal(self, number: int) -> None:
        try:
            os.killpg(self.group, number)
        except OSError:
            pass

    def end(self) -> None:
        if self.has_ended:
            return
        self.signal(_SIGKILL)
        _, status, usage = os.wait4(self.group, 0)
        self._conclude(os.waitstatus_to_exitcode(status), usage.ru_utime, usage.ru_stime)
        self._release()

    def _conclude(self, exit_code: int, user_cpu_s: float, system_cpu_s: float) -> None:
        self.has_ended, self.ended_at, self.exit_code = True, time.time(), exit_code
        self.user_cpu_s, self.system_cpu_s = user_cpu_s, system_cpu_s
        if select.select([self._output], [], [], 0)[0]:
            self._keep(os.read(self._output, 1 << 16))
        if self._noting:
            self.notes = self._noting.take()

    def _release(self) -> None:
        for descriptor in (self._orders, self._results, self._output, self._held):
            os.close(descriptor)
        if self._noting:
            self._noting.close()


def run_worker(case: Case) -> WorkerProcess:
    """Run a case that takes no turns, to its end."""
    worker = WorkerProcess(case)
    try:
        worker.watch()
    finally:
        worker.end()
    return worker

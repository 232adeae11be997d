"""Start a worker in a clean environment, hold it to its limits, and leave nothing of it alive."""

from __future__ import annotations

import fcntl
import marshal
import os
import select
import sys
import time

from onnxbench.measure.variables import for_worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

BOOT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "boot.py")
_SIGKILL = 9
_WATCH_S = 0.2
_TAIL_BYTES = 4096


class Outcome:
    """What became of a worker."""

    def __init__(self) -> None:
        self.messages: list[list[Any]] = []
        self.output_tail = b""
        self.output_bytes = 0
        self.killed_for: str | None = None
        self.exit_code = 0
        self.user_cpu_s = self.system_cpu_s = 0.0
        self.started_at = self.ended_at = 0.0


class Abandoned(Exception):
    """Whoever started this process is gone."""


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
    try:
        with open(f"/proc/{pid}/statm", "rb") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    except OSError:
        return 0.0


def _watch(pid: int, results: int, output: int, case: dict[str, Any], outcome: Outcome) -> None:
    parent = os.getppid()
    deadline = time.monotonic() + case["timeout_s"]
    received = b""
    readers = [results, output]
    while results in readers:
        for descriptor in select.select(readers, [], [], _WATCH_S)[0]:
            data = os.read(descriptor, 1 << 16)
            if not data:
                readers.remove(descriptor)
            elif descriptor == results:
                received += data
            else:
                outcome.output_bytes += len(data)
                outcome.output_tail = (outcome.output_tail + data)[-_TAIL_BYTES:]
        if os.getppid() != parent:
            raise Abandoned
        if time.monotonic() > deadline:
            outcome.killed_for = "time"
            break
        if case.get("memory_limit_mib") and _resident_mib(pid) > case["memory_limit_mib"]:
            outcome.killed_for = "memory"
            break
    position = 0
    while position + 4 <= len(received):
        start = position + 4
        position = start + int.from_bytes(received[position:start], "little")
        if position <= len(received):
            outcome.messages.append(marshal.loads(received[start:position]))


def run_worker(case: dict[str, Any]) -> Outcome:
    """Run `case` in a new process. `case["scratch"]` is an empty folder that it may use."""
    python = case["python"] or sys.executable
    variables = for_worker(case["python"], case["threads"])
    variables["XDG_CACHE_HOME"] = os.path.abspath(case["scratch"])  # no personal tuning cache
    (requests, to_worker), (results, from_worker) = os.pipe(), os.pipe()
    (output, printed), (lifeline, held) = os.pipe(), os.pipe()
    for descriptor in (requests, from_worker, lifeline):
        os.set_inheritable(descriptor, True)
    actions = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, printed, 1),
        (os.POSIX_SPAWN_DUP2, printed, 2),
    ]
    command = [python, BOOT, "measure.worker", str(requests), str(from_worker)]
    outcome = Outcome()
    outcome.started_at = time.time()
    spawned_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    pid = os.posix_spawn(python, command, variables, file_actions=actions, setpgroup=0)
    try:
        _tie_to_us(pid, lifeline)
        for descriptor in (requests, from_worker, printed, lifeline):
            os.close(descriptor)
        stamps = {"spawned_ns": spawned_ns, "started_at": outcome.started_at}
        try:
            with open(to_worker, "wb") as pipe:
                pipe.write(marshal.dumps({**case, **stamps}, 4))
        except BrokenPipeError:
            pass  # it died at once, and its output will say why
        _watch(pid, results, output, case, outcome)
    finally:
        try:
            os.killpg(pid, _SIGKILL)
        except OSError:
            pass
        _, status, usage = os.wait4(pid, 0)
        outcome.ended_at = time.time()
        if select.select([output], [], [], 0)[0]:
            outcome.output_tail = (outcome.output_tail + os.read(output, 1 << 16))[-_TAIL_BYTES:]
        for descriptor in (results, output, held):
            os.close(descriptor)
    outcome.exit_code = os.waitstatus_to_exitcode(status)
    outcome.user_cpu_s, outcome.system_cpu_s = usage.ru_utime, usage.ru_stime
    return outcome

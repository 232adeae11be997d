"""Take a round's samples in workers that are all started, and that run in short turns.

A machine changes its speed within a second, so rivals that alternate every few milliseconds meet
the same machine. Those that wait are stopped, so that no thread pool of theirs can spin.
"""

from __future__ import annotations

import os
import signal
import sys

from onnxbench.measure import alone, host
from onnxbench.measure.other_cpu import OtherCpu
from onnxbench.measure.outcome import interpret
from onnxbench.measure.process import WorkerProcess
from onnxbench.process import descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import Result
    from onnxbench.measure.parents import Parents

_SEVERAL_THREADS_FROM = 1.1
"""The ratio of CPU time to wall time, in the warm-up, from which a worker counts as threaded."""
_LOADING_FACTOR = 2
"""A worker may need this many times its final memory while it loads."""


class _Crowded(Exception):
    """The rivals do not fit in memory together."""


class _Rival:
    def __init__(self, case: Case, start_worker: Callable[[Case], WorkerProcess]) -> None:
        self.case, self.cache = case, alone.set_cache(case)
        if self.cache.get("took") is False:
            raise _Crowded("the model could not be evicted from the page cache")
        self.worker = start_worker(case)
        self.declined: tuple[Result, Case] | None = None
        """The result of a first try, and the case of the second."""
        self.core: int | None = None
        self.seat = b""
        """If it is not pinned, the core on which its calling thread starts each turn."""
        self.cpu_s = 0.0
        """The CPU time that a first try used."""

    def _run(self) -> None:
        if self.worker.watch():
            self.worker.signal(signal.SIGSTOP)
        elif self.worker.exit_code == -signal.SIGKILL and not self._was_ended_by_us():
            raise _Crowded("a worker was killed, most likely for lack of memory")

    def _was_ended_by_us(self) -> bool:
        return bool(self.worker.killed_for) or ["done"] in self.worker.messages[-1:]

    def finish_imports(self) -> None:
        self._run()

    def start(self) -> None:
        """Let the worker load and warm up. If its library declines the model, try the fallback."""
        if self.case["forks"]:
            self.turn()
        else:
            self._run()
        if self.worker.has_ended:
            first = interpret(self.worker, self.case)
            if retried := alone.second_try(self.case, first):
                alone.empty(self.case["scratch"])
                self.declined, self.cpu_s = (first, retried), self.worker.user_cpu_s
                self.worker = WorkerProcess(retried)
                self._run()

    def turn(self) -> None:
        if not self.worker.has_ended:
            self.worker.order(self.seat)
            self.worker.signal(signal.SIGCONT)
            self._run()

    def uses_one_thread(self) -> bool:
        return self.case["threads"] == 1 and self.worker.messages[-1][1] < _SEVERAL_THREADS_FROM

    def result(self) -> Result:
        result = interpret(self.worker, self.case)
        if self.declined:
            return alone.better(self.case, *self.declined, result)
        return result


def _check_room(started: list[_Rival], to_come: bool) -> None:
    held = [rival.worker.resident_mib() for rival in started if not rival.worker.has_ended]
    limit_mib, free_mib = started[0].case.get("memory_limit_mib"), host.available_mib()
    if limit_mib and len(held) > 1 and sum(held) > limit_mib:
        raise _Crowded(f"the workers hold over {limit_mib} MiB (memory_limit_mib)")
    if to_come and held and free_mib is not None and free_mib < _LOADING_FACTOR * max(held):
        raise _Crowded(f"only {free_mib:,.0f} MiB were left for the next worker")


def _place(rivals: list[_Rival], round_: int) -> None:
    """Have all rivals call their library from the same core, since cores differ in speed.

    Those with one thread are pinned to it: all of them, or none. That comes after their start, so
    that it cannot change how many threads a library makes. The others only start each turn there.
    """
    cores = sorted(os.sched_getaffinity(0))
    core = cores[round_ // 2 % len(cores)]
    single = [r for r in rivals if r.case["threads"] == 1 and not r.worker.has_ended]
    for rival in single if all(rival.uses_one_thread() for rival in single) else ():
        try:
            descendants.pin_threads(rival.worker.pid, core)
            rival.core = core
        except OSError:
            pass
    for rival in rivals:
        rival.seat = b"%d" % core if rival.core is None else b""


def _start(cases: list[Case], rivals: list[_Rival], parents: Parents) -> None:
    """Add a rival for each case. They load and warm up one at a time."""
    import_together = cases[0]["forks"]
    if import_together:
        for case in cases:
            rivals.append(_Rival(case, parents.start))
        for rival in rivals:
            rival.finish_imports()
    for index, case in enumerate(cases):
        if not import_together:
            rivals.append(_Rival(case, WorkerProcess))
        rivals[index].start()
        _check_room(rivals, to_come=index + 1 < len(cases))


def _together(cases: list[Case], round_: int, parents: Parents) -> tuple[list[Result], bool]:
    """Take turns, and return the results and whether the machine was suspended meanwhile."""
    rivals: list[_Rival] = []
    others = OtherCpu()
    try:
        _start(cases, rivals, parents)
        if sys.platform == "linux":
            _place(rivals, round_)
        ordered = list(rivals)
        while not all(rival.worker.has_ended for rival in rivals):
            for rival in ordered:
                rival.turn()
            ordered.reverse()
    finally:
        for rival in rivals:
            rival.worker.end()
    others_s = others.used_s(sum(r.cpu_s + r.worker.user_cpu_s for r in rivals))
    contest, ended_at = os.urandom(6).hex(), max(rival.worker.ended_at for rival in rivals)
    whole_s = max(ended_at - rivals[0].worker.started_at, 1e-9)
    results: list[Result] = []
    for rival in rivals:
        result = rival.result()
        share = (result["ended_at"] - result["started_at"]) / whole_s
        result.update(
            {
                "cache": rival.cache,
                "discarded_processes": 0,
                "other_cpu_s": others_s and round(others_s * share, 3),
                "turns": {"contest": contest, "core": rival.core},
            }
        )
        results.append(result)
    return results, any(rival.worker.was_suspended for rival in rivals)


def measure(cases: list[Case], round_: int, parents: Parents) -> list[Result]:
    try:
        results, was_suspended = _together(cases, round_, parents)
        if was_suspended:
            results = _together(cases, round_, parents)[0]
    except _Crowded as reason:
        parents.dismiss()
        for case in cases:
            alone.empty(case["scratch"])
        return [{**alone.measure(case), "turns": {"declined": str(reason)}} for case in cases]
    for index, case in enumerate(cases):  # a library may decline a model only after its start
        first = results[index]
        if retried := alone.second_try(case, first):
            alone.empty(case["scratch"])
            results[index] = alone.better(case, first, retried, alone.measure(retried))
    return results

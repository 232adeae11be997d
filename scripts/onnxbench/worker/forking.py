"""In a process that has imported a library: fork a worker for each case that the launcher sends."""

from __future__ import annotations

import os
import posix  # the same functions of `os` note each path
import sys

from onnxbench.process import descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample

_SIGKILL = 9
_FOR_CHECKS = (
    *("onnxbench.worker.running", "onnxbench.worker.agreement", "onnxbench.worker.placement"),
    *("tempfile", "ctypes", "json"),
)


def _listed(folder: str) -> list[str]:
    return posix.listdir(folder) if sys.platform == "linux" else []


def _can_fork(sample: Sample, descriptors: list[str]) -> bool:
    """Say whether the imports left nothing that a child would lose, or share with the next child.

    That is a thread, a process, an open file or device, or a file in the cache folder.
    """
    if not descriptors or _listed("/proc/self/fd") != descriptors or descendants.family():
        return False
    if len(_listed("/proc/self/task")) > 1:  # OpenBLAS ends its threads at a fork
        if not (trial := os.fork()):
            os._exit(0)
        os.kill(trial, _SIGKILL)  # it may be stuck on a lock that another thread held
        os.waitpid(trial, 0)
    return len(_listed("/proc/self/task")) == 1 and not _listed(sample.case["scratch"])


def _end_as(status: int) -> None:
    """End as the child did, so that the launcher sees what it would of any worker."""
    import resource
    import signal

    if os.WIFSIGNALED(status):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if os.WTERMSIG(status) != _SIGKILL:
            signal.signal(os.WTERMSIG(status), signal.SIG_DFL)
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


def become_worker(sample: Sample) -> None:
    """Import beside the rivals, and wait. This returns in each process that is to take a sample."""
    descriptors = _listed("/proc/self/fd")
    if sample.case["adapter"]:
        sample.import_library()
    for name in _FOR_CHECKS:
        __import__(name)
    can_fork = _can_fork(sample, descriptors)
    sample.note(forked=can_fork)
    sample.wait()
    while can_fork:
        if not (child := os.fork()):
            sample.send("forked", os.getpid())
            return
        if status := os.waitpid(child, 0)[1]:
            _end_as(status)
        user_s, system_s, children_user_s, children_system_s, _ = os.times()
        cpu_s = user_s + children_user_s, system_s + children_system_s
        sample.send("reaped", not descendants.family(), *cpu_s)
        sample.take_next_case()
        sample.wait()

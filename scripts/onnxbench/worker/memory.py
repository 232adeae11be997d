"""The memory of a worker and its child processes."""

from __future__ import annotations

import os
import sys

from onnxbench.process import descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample

_FIELDS = {b"VmHWM": "peak_bytes", b"RssAnon": "anonymous_bytes", b"RssFile": "file_backed_bytes"}


_CHILD_CPU_S = 0.1  # some imports ask a short command for the platform


def _fields(path: str) -> dict[bytes, int]:
    """Read the sizes in a file of /proc, in bytes."""
    with open(path, "rb") as file:
        lines = [line.split() for line in file]
    return {line[0][:-1]: int(line[1]) * 1024 for line in lines if line[-1:] == [b"kB"]}


def read() -> dict[str, int]:
    """Read this process's memory. `ru_maxrss` is a last resort, as it inherits a parent's peak."""
    if sys.platform == "linux":
        found = {_FIELDS[k]: v for k, v in _fields("/proc/self/status").items() if k in _FIELDS}
        if "peak_bytes" in found:
            return found
    # macOS, and sandboxes such as gVisor. What it inherits is the launcher's few MiB.
    import resource

    unit = 1024 if sys.platform == "linux" else 1
    return {"peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit}


def note(sample: Sample, moment: str) -> None:
    """Record the worker's own memory at this moment."""
    sample.note(memory={moment: read()})


def _of_child(pid: int) -> int:
    """Return a child's peak, less the pages that it shares, which a fork would count twice."""
    try:
        now = _fields(f"/proc/{pid}/smaps_rollup")
        peak = _fields(f"/proc/{pid}/status")[b"VmHWM"]
        return max(peak - now[b"Shared_Clean"] - now[b"Shared_Dirty"], now.get(b"Pss_Shmem", 0))
    except (OSError, KeyError):  # it has ended
        return 0


def _of_ended_children(sample: Sample, own_bytes: int) -> int:
    """Return the peak of ended children if it exceeds ours, which they inherit, or else 0."""
    if not any(os.times()[2:4]):
        return 0
    import resource

    unit = 1024 if sys.platform == "linux" else 1
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    if peak_bytes > own_bytes:
        return peak_bytes
    if sum(os.times()[2:4]) > _CHILD_CPU_S:
        sample.note(uncounted_memory=True)
    return 0


def peak(sample: Sample, moment: str) -> int:
    """Record the memory at this moment, and return the peak so far of the whole process tree."""
    reading = read()
    children_bytes = sum(map(_of_child, descendants.family()))
    children_bytes += _of_ended_children(sample, reading["peak_bytes"])
    sample.note(memory={moment: {**reading, "children_bytes": children_bytes}})
    return reading["peak_bytes"] + children_bytes


def reset_peak() -> bool:
    """Start a new peak from the present use. False where the system cannot."""
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        return False
    return "anonymous_bytes" in read()

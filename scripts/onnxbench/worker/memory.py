"""This process's memory. `ru_maxrss` is a last resort: it inherits the parent's peak."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.worker.sample import Sample

_FIELDS = {b"VmHWM": "peak_bytes", b"RssAnon": "anonymous_bytes", b"RssFile": "file_backed_bytes"}


def read() -> dict[str, int]:
    if sys.platform == "linux":
        with open("/proc/self/status", "rb") as file:
            lines = [line.partition(b":") for line in file]
        found = {_FIELDS[k]: int(v.split()[0]) * 1024 for k, _, v in lines if k in _FIELDS}
        if "peak_bytes" in found:
            return found
    # macOS, and sandboxes such as gVisor. What it inherits is the launcher's few MiB.
    import resource

    unit = 1024 if sys.platform == "linux" else 1
    return {"peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit}


def note(sample: Sample, moment: str) -> int:
    """Record the memory at this moment, and return the peak so far."""
    reading = read()
    sample.note(memory={moment: reading})
    return reading["peak_bytes"]


def reset_peak() -> bool:
    """Start a new peak from the present use. False where the system cannot."""
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        return False
    return "anonymous_bytes" in read()

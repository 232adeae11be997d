"""Facts about the machine, from the standard library alone, cheap enough for every sample."""

from __future__ import annotations

import os
import sys

from onnxbench.measure import variables
from onnxbench.records import Json

_VECTOR_PREFIXES = (
    "sse",
    "ssse",
    "avx",
    "fma",
    "f16c",
    "amx",
    "asimd",
    "sve",
    "neon",
    "bf16",
    "i8mm",
)


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def usable_cores() -> int:
    """The cores that this process may use: its affinity mask, capped by any CPU quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = cpu_quota()
    return max(1, min(count, int(quota))) if quota else count


def cpu_quota() -> float | None:
    """The cgroup's limit in cores, if there is one."""
    group = _read("/proc/self/cgroup").partition("0::")[2].strip()
    fields = (_read(f"/sys/fs/cgroup{group}/cpu.max") or _read("/sys/fs/cgroup/cpu.max")).split()
    if not fields:
        fields = [_read(f"/sys/fs/cgroup/cpu/cpu.cfs_{n}_us").strip() for n in ("quota", "period")]
    return int(fields[0]) / int(fields[1]) if fields[0].isdigit() else None


def _processor() -> tuple[str, int, list[str]]:
    """Its name, its physical cores and its vector instruction sets."""
    if sys.platform == "darwin":
        with os.popen("sysctl -n machdep.cpu.brand_string hw.physicalcpu") as answer:
            name, physical = answer.read().splitlines()
        return name, int(physical), []
    entries = [
        {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
        for lines in (block.splitlines() for block in _read("/proc/cpuinfo").split("\n\n"))
    ]
    entries = [entry for entry in entries if "processor" in entry] or [{}]
    first = entries[0]
    cores = {(e.get("physical id"), e.get("core id", e.get("processor"))) for e in entries}
    arm = f"{os.uname().machine} {first.get('CPU implementer', '')} {first.get('CPU part', '')}"
    flags = first.get("flags", first.get("Features", "")).split()
    vector = sorted(flag for flag in flags if flag.startswith(_VECTOR_PREFIXES))
    return first.get("model name", arm.strip()), len(cores), vector


def hardware() -> Json:
    """What must be equal for two samples to be pooled."""
    name, physical, instruction_sets = _processor()
    return {
        "processor": name,
        "architecture": os.uname().machine,
        "logical_cores": os.cpu_count(),
        "physical_cores": physical,
        "usable_cores": usable_cores(),
        "instruction_sets": instruction_sets,
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
    }


def file_system(path: str) -> str:
    target, best = os.path.realpath(path) + "/", ("", "unknown")
    for line in _read("/proc/self/mounts").splitlines():
        _, point, kind = line.split()[:3]
        point = point.replace("\\040", " ").rstrip("/") + "/"
        if target.startswith(point) and len(point) >= len(best[0]):
            best = (point, kind)
    return best[1]


def governor() -> str | None:
    return _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").strip() or None


def node() -> str:
    return os.environ.get("SLURMD_NODENAME") or os.uname().nodename


def describe(path: str) -> Json:
    """The host of a sample whose files are at `path`."""
    system = os.uname()
    return {
        "node": node(),
        "hardware": hardware(),
        "os": f"{system.sysname} {system.release}",
        "governor": governor(),
        "cpu_quota": cpu_quota(),
        "file_system": file_system(path),
        "variables": variables.tuning(),
    }


def user_cpu_s() -> float | None:
    """User time of the whole machine. System time would count the sample's own write-back."""
    fields = _read("/proc/stat").split(None, 3)
    return (int(fields[1]) + int(fields[2])) / os.sysconf("SC_CLK_TCK") if fields else None

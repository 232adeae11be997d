"""Facts about the machine, from the standard library alone, cheap enough for every sample."""

from __future__ import annotations

import os
import sys

from onnxbench.measure import variables
from onnxbench.store import pseudonyms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.record import Hardware, Host

CGROUPS, PROC_STAT = "/sys/fs/cgroup", "/proc/stat"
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


def read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def usable_cores() -> int:
    """Count the cores that this process may use: its affinity mask, capped by any CPU quota."""
    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = cpu_quota()
    return max(1, min(count, int(quota))) if quota else count


def _control_groups() -> list[str]:
    """Return the folders of this process's cgroups and their parents, whose limits also apply."""
    folders = []
    for line in read("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        parts = [part for part in group.split("/") if part]
        if not controllers or {"cpu", "memory"} & set(controllers.split(",")):
            root = f"{CGROUPS}/{controllers}".rstrip("/")
            folders += ["/".join([root, *parts[:depth]]) for depth in range(len(parts) + 1)]
    return folders


def _quotas() -> dict[str, float]:
    """Return the limit in cores of each cgroup that has one, by its folder."""
    quotas = {}
    for folder in _control_groups():
        fields = read(f"{folder}/cpu.max").split() or [
            read(f"{folder}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if fields[0].isdigit():
            quotas[folder] = int(fields[0]) / int(fields[1])
    return quotas


def cpu_quota() -> float | None:
    """Return the tightest cgroup limit in cores, or None."""
    return min(_quotas().values(), default=None)


def available_mib() -> float | None:
    """Return the memory that new processes can still get, on the machine and in its cgroups."""
    free = [int(n) * 1024 for n in read("/proc/meminfo").partition("MemAvailable:")[2].split()[:1]]
    for folder in _control_groups():
        limit = (read(f"{folder}/memory.max") or read(f"{folder}/memory.limit_in_bytes")).strip()
        if limit.isdigit():  # the page cache counts as used, but gives way
            used = dict(line.split() for line in read(f"{folder}/memory.stat").splitlines())
            free.append(int(limit) - int(used.get("anon") or used.get("total_rss") or 0))
    return min(free) / 2**20 if free else None


def _processor() -> tuple[str, int, list[str]]:
    """Return the processor's name, its physical cores and its vector instruction sets."""
    if sys.platform == "darwin":
        from onnxbench.process import child

        command = ["sysctl", "-n", "machdep.cpu.brand_string", "hw.physicalcpu"]
        name, physical = child.run(command, limit_s=60).stdout.splitlines()
        return name, int(physical), []
    entries = [
        {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
        for lines in (block.splitlines() for block in read("/proc/cpuinfo").split("\n\n"))
    ]
    entries = [entry for entry in entries if "processor" in entry] or [{}]
    first = entries[0]
    cores = {(e.get("physical id"), e.get("core id", e.get("processor"))) for e in entries}
    arm = f"{os.uname().machine} {first.get('CPU implementer', '')} {first.get('CPU part', '')}"
    flags = first.get("flags", first.get("Features", "")).split()
    vector = sorted(flag for flag in flags if flag.startswith(_VECTOR_PREFIXES))
    return first.get("model name", arm.strip()), len(cores), vector


def hardware() -> Hardware:
    """Return the facts about the hardware that must be equal for two samples to be pooled."""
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
    for line in read("/proc/self/mounts").splitlines():
        _, point, kind = line.split()[:3]
        point = point.replace("\\040", " ").rstrip("/") + "/"
        if target.startswith(point) and len(point) >= len(best[0]):
            best = (point, kind)
    return best[1]


def governor() -> str | None:
    return read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor").strip() or None


def node() -> str:
    """Return a pseudonym that tells this machine from others without showing its name."""
    return pseudonyms.node()


def describe(path: str) -> Host:
    """Describe the host of a sample whose files are at `path`."""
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


def core_times_s() -> list[tuple[float, float]]:
    """Return the user time and the steal time of each core that this process may run on.

    System time is left out, because it would count a sample's own write-back.
    """
    lines = [line.split() for line in read(PROC_STAT).splitlines() if line.startswith("cpu")]
    ticks = {int(name[3:]): list(map(int, rest)) for name, *rest in lines if name != "cpu"}
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    if len(ticks) > len(allowed):  # otherwise a container may list only ours, numbered from 0
        ticks = {core: own for core, own in ticks.items() if core in allowed}
    per_s = os.sysconf("SC_CLK_TCK")
    return [((own[0] + own[1]) / per_s, sum(own[7:8]) / per_s) for own in ticks.values()]


def quota_user_s() -> float:
    """Return the user time of the processes that share our tightest CPU quota, or 0 if unknown."""
    if not (quotas := _quotas()):
        return 0.0
    folder = min(quotas, key=quotas.__getitem__)
    text = read(f"{folder}/cpu.stat") + read(f"{folder}/cpuacct.stat")
    used = dict(line.split() for line in text.splitlines())
    if "user_usec" in used:
        return int(used["user_usec"]) / 1e6
    return int(used.get("user", 0)) / os.sysconf("SC_CLK_TCK")

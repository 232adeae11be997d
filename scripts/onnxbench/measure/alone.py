"""Take a sample in a worker that has the machine to itself."""

from __future__ import annotations

import os

from onnxbench.measure import host, page_cache, reads
from onnxbench.measure.outcome import interpret
from onnxbench.measure.process import run_worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import CacheState, Result


def empty(folder: str) -> None:
    if os.listdir(folder):
        import shutil

        shutil.rmtree(folder)
        os.mkdir(folder)


def set_cache(case: Case) -> CacheState:
    files = [case["model_path"]] if case["model"] else []
    files += [f"{os.path.dirname(files[0])}/{name}" for name in case["model"].get("data_files", ())]
    return (page_cache.evict if case["cache"] == "evicted" else page_cache.warm)(files)


def others_cpu_s(before_s: float | None, own_s: float) -> float | None:
    """What other processes have used since `host.user_cpu_s` read `before_s`."""
    after_s = host.user_cpu_s()
    if before_s is None or after_s is None:
        return None
    return round(max(after_s - before_s - own_s, 0.0), 3)


def _once(case: Case) -> Result:
    for discarded in (0, 1):
        cache, before_s = set_cache(case), host.user_cpu_s()
        worker = run_worker(case)
        others_s = others_cpu_s(before_s, worker.user_cpu_s)
        empty(case["scratch"])
        result = interpret(worker, case)
        # A process that had to compile bytecode is not a fair first load, whatever it measured.
        is_unfair = not case["loop"] and result.get("bytecode") == "compiled"
        if discarded or not (is_unfair or worker.was_suspended):
            break
    return {**result, "cache": cache, "discarded_processes": discarded, "other_cpu_s": others_s}


def second_try(case: Case, first: Result) -> Case | None:
    """The case with the adapter's other options, if the library declined it as it was."""
    options = first.pop("fallback_options", None)
    if not options or first["status"] != "unsupported":
        return None
    return {**case, "options": {**case["options"], **options}}


def better(case: Case, first: Result, retried: Case, second: Result) -> Result:
    first["notes"] = second["notes"] = reads.merged(first["notes"], second["notes"])
    if second["status"] == "unsupported":
        return first
    second.pop("fallback_options", None)
    options = {k: v for k, v in retried["options"].items() if (k, v) not in case["options"].items()}
    return {**second, "fallback": {"options": options, "reason": first["reason"]}}


def measure(case: Case) -> Result:
    """A second try gets a process of its own, so that the first neither warms nor delays it."""
    case = {**case, "turns": 0}
    first = _once(case)
    retried = second_try(case, first)
    return better(case, first, retried, _once(retried)) if retried else first

"""Take a sample in a worker that has the machine to itself."""

from __future__ import annotations

import os
import time

from onnxbench.measure import page_cache, reads
from onnxbench.measure.other_cpu import OtherCpu
from onnxbench.measure.outcome import failed_metrics, interpret, overall
from onnxbench.measure.process import run_worker
from onnxbench.records import NOT_EVICTED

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


def _not_evicted(case: Case, cache: CacheState) -> Result:
    """Return the result of a sample whose model stayed in the page cache.

    No worker is started. The fault is the machine's, so the next run tries again.
    """
    metrics, now = failed_metrics(case, "unavailable", NOT_EVICTED), time.time()
    return {
        **overall(metrics),
        "metrics": metrics,
        "started_at": now,
        "ended_at": now,
        "notes": {},
        "cache": cache,
        "cut_short": {"by": "machine", "limit": None},
    }


def _once(case: Case) -> Result:
    for discarded in (0, 1):
        cache = set_cache(case)
        if cache.get("took") is False:
            return _not_evicted(case, cache)
        others = OtherCpu()
        worker = run_worker(case)
        others_s = others.used_s(worker.user_cpu_s)
        empty(case["scratch"])
        result = interpret(worker, case)
        # A process that had to compile bytecode is not a fair first load, whatever it measured.
        is_unfair = not case["loop"] and result.get("bytecode") == "compiled"
        if discarded or not (is_unfair or worker.was_suspended):
            break
    return {**result, "cache": cache, "discarded_processes": discarded, "other_cpu_s": others_s}


def second_try(case: Case, first: Result) -> Case | None:
    """Return the case with the adapter's fallback options, if the library declined it."""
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
    """Take a sample. A second try gets its own process, which the first cannot warm or delay."""
    case = {**case, "turns": 0}
    first = _once(case)
    retried = second_try(case, first)
    return better(case, first, retried, _once(retried)) if retried else first

"""Take one sample and write its record: `boot.py measure.launcher RECORD`."""

from __future__ import annotations

import os
import sys
import time

from onnxbench import layout, records
from onnxbench.measure import host, page_cache
from onnxbench.measure.outcome import JobError, failed_metrics, interpret, overall
from onnxbench.measure.process import Abandoned, run_worker
from onnxbench.records import Json


def _empty(folder: str) -> None:
    if os.listdir(folder):
        import shutil

        shutil.rmtree(folder)
        os.mkdir(folder)


def _check_unchanged(case: Json) -> None:
    for path, signature in case["model_signatures"].items():
        status = os.stat(path)
        if [status.st_size, status.st_mtime_ns] != signature:
            raise JobError(f"{path} changed during the run. Run again to measure the new file.")


def _measure(case: Json) -> Json:
    _check_unchanged(case)
    files = [case["model_path"]] if case["model"] else []
    files += [f"{os.path.dirname(files[0])}/{name}" for name in case["model"].get("data_files", ())]
    for discarded in (0, 1):
        cache = (page_cache.evict if case["cache"] == "evicted" else page_cache.warm)(files)
        before_s = host.user_cpu_s()
        outcome = run_worker(case)
        after_s = host.user_cpu_s()
        _empty(case["scratch"])
        result = interpret(outcome, case)
        # A process that had to compile bytecode is not a fair first load, whatever it measured.
        if discarded or not case["one_shot"] or result.get("bytecode") != "compiled":
            break
    others_s = None
    if before_s is not None and after_s is not None:
        others_s = round(max(after_s - before_s - outcome.user_cpu_s, 0.0), 3)
    return {
        **result,
        "started_at": outcome.started_at,
        "ended_at": outcome.ended_at,
        "cache": cache,
        "discarded_processes": discarded,
        "cpu_s": outcome.user_cpu_s + outcome.system_cpu_s,
        "other_cpu_s": others_s,
        "output_bytes": outcome.output_bytes,
    }


def _measure_with_fallback(case: Json) -> Json:
    """A second try gets a process of its own, so that the first neither warms nor delays it."""
    first = _measure(case)
    options = first.pop("fallback_options", None)
    if not options or first["status"] != "unsupported":
        return first
    second = _measure({**case, "options": {**case["options"], **options}})
    if second["status"] == "unsupported":
        return first
    second.pop("fallback_options", None)
    return {**second, "fallback": {"options": options, "reason": first["reason"]}}


def _not_started(metrics: Json) -> Json:
    now = time.time()
    return {**overall(metrics), "metrics": metrics, "started_at": now, "ended_at": now}


def _after_timeout(case: Json, marker: str) -> Json:
    """Repeat the time-out of an earlier sample of this run rather than wait for it again."""
    earlier = records.read_json(marker)
    reason = f"not started, as an earlier sample gave: {earlier['reason']}"
    metrics = failed_metrics(case, "timed_out", reason)
    return {**_not_started(metrics), "skipped": True}


def take_sample(path: str) -> None:
    key = path.split("/")[-2]
    case = records.read_json(layout.spec_path(key))
    attempt, round_, retry = layout.record_numbers(path)
    case["model"] = records.read_json(case["model_file"]) if case["model_file"] else {}
    case["reference"] = records.read_json(case["reference_file"]) if case["reference_file"] else {}
    case["scratch"] = f"{layout.SCRATCH}/{key}-{os.getpid()}"
    marker = f"{layout.SCRATCH}/{key}-{case['run_id']}.timed-out"
    os.makedirs(case["scratch"], exist_ok=True)
    try:
        if "unavailable" in case["model"]:
            result = _not_started(failed_metrics(case, "unavailable", case["model"]["unavailable"]))
        elif os.path.exists(marker):
            result = _after_timeout(case, marker)
        else:
            result = _measure_with_fallback(case)
            if any(entry["status"] == "timed_out" for entry in result["metrics"].values()):
                records.write_json(marker, {"reason": result["reason"]})
        record = {
            "format_version": records.FORMAT_VERSION,
            **case["identity"],
            "run_id": case["run_id"],
            "attempt": attempt,
            "round": round_,
            "retry": retry,
            **result,
            "model_sha256": case["model"].get("sha256"),
            "model_bytes": case["model"].get("bytes"),
            "inputs": case["reference"].get("summary"),
            "host": host.describe(case["model_path"] or layout.RESULTS),
        }
        records.write_json(path, record, staging=case["scratch"])
    finally:
        _empty(case["scratch"])
        os.rmdir(case["scratch"])


def take_samples(paths: list[str]) -> int:
    """Take those of the samples that have no record yet, in order, and return an exit status."""
    try:
        for path in paths:
            if not os.path.exists(path):
                take_sample(path)
    except (KeyboardInterrupt, Abandoned):
        return 130
    except (JobError, OSError) as error:
        print(f"onnxbench: could not measure {path}: {error}", file=sys.stderr)
        return 1
    return 0


def main(arguments: list[str]) -> int:
    os._exit(take_samples(arguments))  # the interpreter's shutdown would add to every gap

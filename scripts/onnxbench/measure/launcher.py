"""Take one sample and write its record: `boot.py measure.launcher RECORD [LOG]`.

Rivals that take turns are measured by the job of the first. It sets the others' records aside,
and their own jobs move them into place, so that each record is still the output of one job.
"""

from __future__ import annotations

import os
import sys
import time

from onnxbench import records
from onnxbench.measure import alone, host, unchanged
from onnxbench.measure.outcome import JobError, failed_metrics, overall
from onnxbench.measure.process import Abandoned
from onnxbench.store import layout, privacy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import Record, Result


def _key(path: str) -> str:
    return path.split("/")[-2]


def _read_case(path: str) -> Case:
    case: Case = records.read_json(layout.spec_path(_key(path)))
    case["model"] = records.read_json(case["model_file"]) if case["model_file"] else {}
    case["reference"] = records.read_json(case["reference_file"]) if case["reference_file"] else {}
    case["other_references"] = {n: records.read_json(p) for n, p in case["other_files"].items()}
    case["scratch"] = f"{layout.SCRATCH}/{_key(path)}-{os.getpid()}"
    return case


def _timeout_marker(path: str, case: Case) -> str:
    return f"{layout.SCRATCH}/{_key(path)}-{case['run_id']}.timed-out"


def _not_started(path: str, case: Case) -> Result | None:
    """The result of a sample that has no model, or would only wait for a time-out again."""
    now = time.time()
    result: Result = {"started_at": now, "ended_at": now}
    if "unavailable" in case["model"]:
        metrics = failed_metrics(case, "unavailable", case["model"]["unavailable"])
    elif os.path.exists(marker := _timeout_marker(path, case)):
        reason = f"not started, as an earlier sample gave: {records.read_json(marker)['reason']}"
        metrics, result["skipped"] = failed_metrics(case, "timed_out", reason), True
        result["cut_short"] = {"by": "time", "limit": case["timeout_s"]}
    else:
        return None
    return {**overall(metrics), **result, "metrics": metrics}


def _measure(cases: dict[str, Case]) -> dict[str, Result]:
    results = {path: found for path, case in cases.items() if (found := _not_started(path, case))}
    paths = [path for path in cases if path not in results]
    for path in paths:
        unchanged.require(cases[path]["watched"])
    if paths and cases[paths[0]]["turns"]:
        from onnxbench.measure import turns

        round_ = layout.record_numbers(paths[0])[1]
        measured = turns.measure([cases[path] for path in paths], round_)
    else:
        measured = [alone.measure(cases[path]) for path in paths]
    for path, result in zip(paths, measured, strict=True):
        if any(entry["status"] == "timed_out" for entry in result["metrics"].values()):
            records.write_json(_timeout_marker(path, cases[path]), {"reason": result["reason"]})
        results[path] = result
    return results


def _record(path: str, case: Case, result: Result) -> Record:
    attempt, round_, retry = layout.record_numbers(path)
    return {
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


def _is_taken(path: str) -> bool:
    return os.path.exists(path) or os.path.exists(layout.waiting_path(path))


def take_round(paths: list[str]) -> None:
    """Take these samples, in turns if they are several, and set their records aside."""
    cases = {path: _read_case(path) for path in paths}
    for case in cases.values():
        os.makedirs(case["scratch"], exist_ok=True)
    try:
        results = _measure(cases)
        if not unchanged.settle(cases, results):
            results = _measure(cases)
            unchanged.settle(cases, results)
        for path, result in results.items():
            screen = privacy.Screen(cases[path]["secrets"])
            record = screen.document(_record(path, cases[path], result))
            records.write_json(layout.waiting_path(path), record, staging=cases[path]["scratch"])
    finally:
        for case in cases.values():
            alone.empty(case["scratch"])
            os.rmdir(case["scratch"])


def take_sample(path: str, rivals: list[str] | None = None) -> None:
    """`rivals` are the records of its round that take turns. By default, its spec lists them."""
    if not _is_taken(path):
        if rivals is None:
            rounds = records.read_json(layout.spec_path(_key(path)))["rounds"]
            rivals = rounds.get(os.path.basename(path), [path])
        take_round([each for each in rivals if not _is_taken(each)])
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.replace(layout.waiting_path(path), path)


def main(arguments: list[str]) -> int:
    status = 0
    try:
        take_sample(arguments[0])
    except (KeyboardInterrupt, Abandoned):
        status = 130
    except (JobError, OSError) as error:
        status, message = 1, f"onnxbench: could not measure {arguments[0]}: {error}"
        print(message, file=sys.stderr, flush=True)
        if not isinstance(error, OSError):
            for log in arguments[1:]:
                with open(log, "w", encoding="utf-8", errors="replace") as file:
                    print(message, file=file)
    os._exit(status)  # the interpreter's shutdown would add to every gap

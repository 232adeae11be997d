"""Take samples and write their records: `boot.py measure.launcher OUTPUT KEY LOG`.

KEY names the spec that lists the launches. A launch is one sample, or those that take turns.
"""

from __future__ import annotations

import os
import sys
import time

from onnxbench import records
from onnxbench.measure import alone, host, unchanged
from onnxbench.measure.outcome import JobError, failed_metrics, overall, screen_for
from onnxbench.measure.parents import Parents
from onnxbench.measure.process import Abandoned
from onnxbench.store import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import Record, Result
    from onnxbench.contracts.slot import Slot


def _read_case(slot: Slot) -> Case:
    key = slot["case"]
    case: Case = records.read_json(layout.spec_path(key))
    case["round"], case["stage"] = slot["round"], slot["stage"]
    case["model"] = records.read_json(case["model_file"]) if case["model_file"] else {}
    case["reference"] = records.read_json(case["reference_file"]) if case["reference_file"] else {}
    case["other_references"] = {n: records.read_json(p) for n, p in case["other_files"].items()}
    case["scratch"] = f"{layout.SCRATCH}/{key}-{os.getpid()}"
    return case


def _timeout_marker(case: Case) -> str:
    return f"{layout.SCRATCH}/{case['identity']['fingerprint']}-{case['run_id']}.timed-out"


def _not_started(case: Case) -> Result | None:
    """Return the result of a sample that has no model, or would only time out again."""
    now = time.time()
    result: Result = {"started_at": now, "ended_at": now}
    if "unavailable" in case["model"]:
        metrics = failed_metrics(case, "unavailable", case["model"]["unavailable"])
    elif os.path.exists(marker := _timeout_marker(case)):
        earlier = records.read_json(marker)
        reason = f"not started, because an earlier sample failed: {earlier['reason']}"
        result["notes"] = earlier["notes"]
        metrics, result["skipped"] = failed_metrics(case, "timed_out", reason), True
        result["cut_short"] = {"by": "time", "limit": case["timeout_s"]}
    else:
        return None
    return {**overall(metrics), **result, "metrics": metrics}


def _measure(cases: dict[str, Case], round_: int, parents: Parents) -> dict[str, Result]:
    results = {path: found for path, case in cases.items() if (found := _not_started(case))}
    paths = [path for path in cases if path not in results]
    for path in paths:
        unchanged.require(cases[path]["watched"])
    if paths and cases[paths[0]]["turns"]:
        from onnxbench.measure import turns

        measured = turns.measure([cases[path] for path in paths], round_, parents)
    else:
        measured = [alone.measure(cases[path]) for path in paths]
    for path, result in zip(paths, measured, strict=True):
        if any(entry["status"] == "timed_out" for entry in result["metrics"].values()):
            earlier = {"reason": result["reason"], "notes": result["notes"]}
            records.write_json(_timeout_marker(cases[path]), earlier)
        results[path] = result
    return results


def _record(slot: Slot, job: str, case: Case, result: Result) -> Record:
    return {
        "format_version": records.FORMAT_VERSION,
        **case["identity"],
        "run_id": case["run_id"],
        "attempt": slot["attempt"],
        "round": slot["round"],
        "retry": slot["retry"],
        "stage": slot["stage"],
        "job": job,
        **result,
        "model_sha256": case["model"].get("sha256"),
        "model_bytes": case["model"].get("bytes"),
        "inputs": case["reference"].get("summary"),
        "host": host.describe(case["model_path"] or layout.WORK),
    }


def take(slots: list[Slot], job: str, parents: Parents) -> None:
    """Take the samples of one launch. `job` is the running job's output."""
    slots = [slot for slot in slots if not os.path.exists(slot["path"])]
    cases = {slot["path"]: _read_case(slot) for slot in slots}
    if not slots:
        return
    for case in cases.values():
        os.makedirs(case["scratch"], exist_ok=True)
    try:
        results = _measure(cases, slots[0]["round"], parents)
        if not unchanged.settle(cases, results):
            parents.dismiss()
            results = _measure(cases, slots[0]["round"], parents)
            unchanged.settle(cases, results)
        # The job's own output comes last, so that it is there only if the whole round is.
        for slot in sorted(slots, key=lambda slot: slot["path"] == job):
            case = cases[slot["path"]]
            record = _record(slot, job, case, results[slot["path"]])
            screened = screen_for(case).record(record)
            records.write_json(slot["path"], records.sealed(screened))
    finally:
        for case in cases.values():
            alone.empty(case["scratch"])
            os.rmdir(case["scratch"])


def take_all(launches: list[list[Slot]], job: str) -> None:
    """Take launches of different comparisons. The one with the job's output comes last."""
    with Parents() as parents:
        for slots in sorted(launches, key=lambda slots: job in (slot["path"] for slot in slots)):
            take(slots, job, parents)


def main(arguments: list[str]) -> int:
    (job, key, log), status = arguments, 0
    try:
        take_all(records.read_json(layout.spec_path(key))["launches"], job)
    except (KeyboardInterrupt, Abandoned):
        records.write_bytes(layout.INTERRUPTION, b"")
        status = 130
    except (JobError, OSError) as error:
        status, message = 1, f"onnxbench: could not measure {job}: {error}"
        print(message, file=sys.stderr, flush=True)
        if not isinstance(error, OSError):
            with open(log, "w", encoding="utf-8", errors="replace") as file:
                print(message, file=file)
    os._exit(status)  # the interpreter's shutdown would add to every gap

"""Turn a worker's messages, and the way it ended, into a status and a value for each metric."""

from __future__ import annotations

from onnxbench.records import STATUSES, Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.measure.process import Outcome

_REASON_CHARACTERS = 600
_INPUT_ADVICE = (
    " (the reference declined these inputs too, so they may be at fault; "
    "set them with --dim, --range or --inputs)"
)


class JobError(Exception):
    """The sample could not be taken, through no fault of the library. No record is written."""


def _one_line(text: str) -> str:
    text = " ".join(text.partition("Stack backtrace")[0].split())
    return text if len(text) <= _REASON_CHARACTERS else text[: _REASON_CHARACTERS - 3] + "..."


def _death(outcome: Outcome, case: Json, stage: str) -> tuple[str, str]:
    if outcome.killed_for == "time":
        return "timed_out", f"no result within {case['timeout_s']:g} s (timeout_s), during {stage}"
    if outcome.killed_for == "memory":
        limit = case["memory_limit_mib"]
        return "crashed", f"out of memory: over {limit} MiB (memory_limit_mib), during {stage}"
    if outcome.exit_code >= 0:
        cause = f"exited with status {outcome.exit_code}"
    else:
        import signal

        cause = f"killed by signal {-outcome.exit_code} ({signal.strsignal(-outcome.exit_code)})"
        if outcome.exit_code == -signal.SIGKILL:
            cause += ", most likely out of memory"
    output = outcome.output_tail.decode(errors="replace")
    start = output.find("panicked at")
    said = output[start:] if start >= 0 else output[-300:]
    return "crashed", f"{cause}, during {stage}" + (f": {said}" if said.strip() else "")


def failed_metrics(case: Json, status: str, reason: str) -> Json:
    entry = {"status": status, "reason": reason}
    return {name: {**entry, "unit": unit} for name, unit in case["metrics"].items()}


def overall(metrics: Json) -> Json:
    """The status and reason of a whole sample: those of its worst metric."""
    worst = min(metrics.values(), key=lambda entry: STATUSES.index(entry["status"]))
    return {"status": worst["status"], "reason": worst.get("reason", "")}


def interpret(outcome: Outcome, case: Json) -> Json:
    """The part of a record that comes from the worker."""
    facts: Json = {}
    measured: Json = {}
    failures: dict[str, tuple[str, str]] = {}
    passed: set[str] = set(case["metrics"]) if case["role"] == "floor" else set()
    stage, ending, done = "start-up", None, False
    for kind, *parts in outcome.messages:
        if kind == "stage":
            (stage,) = parts
        elif kind == "metric":
            measured[parts[0]] = {"value": parts[1], **parts[2]}
        elif kind == "note":
            for key, value in parts[0].items():
                facts[key] = {**facts.get(key, {}), **value} if isinstance(value, dict) else value
        elif kind == "passed":
            passed.update(parts[0])
        elif kind == "failed":
            failures.update(dict.fromkeys(parts[0], (parts[1], parts[2])))
        elif kind == "ended":
            ending = (parts[0], parts[1])
            measured = {} if parts[2] else measured
        elif kind == "error":
            raise JobError(parts[0])
        else:
            done = True
    if not done:
        ending = _death(outcome, case, stage)
    if ending and ending[0] == "unavailable":
        measured = {}  # not even an import time under the name of a device that is not there
    metrics: Json = {}
    for name, unit in case["metrics"].items():
        failure = failures.get(name) or (None if name in measured else ending)
        if failure:
            reason = _one_line(failure[1])
            if failure[0] == "unsupported" and case.get("reference", {}).get("inputs_declined"):
                reason += _INPUT_ADVICE
            metrics[name] = {"status": failure[0], "reason": reason, "unit": unit}
        elif name in measured:
            metrics[name] = {"status": "ok", "unit": unit, "checked": name in passed}
            metrics[name].update(measured[name])
        else:
            raise JobError(f"a fault in onnxbench itself: the scenario did not report '{name}'")
    status, reason = ending or ("ok", "")
    summary = overall(metrics) if metrics else {"status": status, "reason": _one_line(reason)}
    return {**summary, **facts, "metrics": metrics}

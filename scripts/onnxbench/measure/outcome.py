"""Turn a worker's messages, and the way it ended, into a status and a value for each metric."""

from __future__ import annotations

from onnxbench.records import STATUSES
from onnxbench.store.privacy import Screen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onnxbench.contracts.case import Case
    from onnxbench.contracts.record import CutShort, Entry, Result
    from onnxbench.measure.process import WorkerProcess
    from onnxbench.records import Json

_REASON_CHARACTERS = 600
_FRAME = r"\s*(#?\d+:? +\S|at \S|File \"|0x|\[\d+\] )|Traceback|(?i:.*backtrace)|    "
_TELLING = r"panicked at|what\(\)|error|fatal|fail|assert|cannot|illegal|exception"
_FROM_OUTSIDE = (1, 2, 3, 9, 15, 24)  # HUP, INT, QUIT, KILL, TERM and XCPU
_INPUT_ADVICE = (
    " (the reference declined these inputs too, so they may be at fault; "
    "set them with --dim, --range, --value or --inputs)"
)


class JobError(Exception):
    """The sample could not be taken, through no fault of the library. No record is written."""


def screen_for(case: Case) -> Screen:
    identity = case.get("identity")
    names = (identity["workload"], identity["implementation"]) if identity else ()
    return Screen(case.get("secrets", ()), names)


def _one_line(text: str, case: Case) -> str:
    """Fold text into one line. It is screened first, as a cut or folded secret is hard to find."""
    text = screen_for(case).text(text.partition("Stack backtrace")[0]) if text else ""
    text = " ".join(text.split())
    return text if len(text) <= _REASON_CHARACTERS else text[: _REASON_CHARACTERS - 3] + "..."


def _printed(outcome: WorkerProcess) -> str:
    """Return the start and the end of a worker's output, less the two words cut in half."""
    import re

    head, tail = outcome.output_head, outcome.output_tail
    if (overlap := len(head) + len(tail) - outcome.output_bytes) >= 0:
        return (head + tail[overlap:]).decode(errors="replace")
    whole_words = [re.sub(rb"^\S*", b"", head[::-1])[::-1], re.sub(rb"^\S*", b"", tail)]
    return b"\n".join(whole_words).decode(errors="replace")


def _printed_cause(outcome: WorkerProcess, case: Case) -> str:
    """Return a worker's output from the first line that tells of a failure, without backtraces."""
    import re

    lines = screen_for(case).text(_printed(outcome)).splitlines()
    lines = [line for line in lines if line.strip() and not re.match(_FRAME, line)]
    first = next((i for i, line in enumerate(lines) if re.search(_TELLING, line, re.I)), None)
    return "\n".join(lines)[-300:] if first is None else "\n".join(lines[first:])[:400]


def _with_cause(failure: tuple[str, str], outcome: WorkerProcess, case: Case) -> str:
    """Return a failure's text. An exception with no text gets what the library printed before."""
    reason = failure[1].rstrip()
    return f"{reason} {_printed_cause(outcome, case)}" if reason.endswith(":") else reason


def _death(outcome: WorkerProcess, case: Case, stage: str) -> tuple[str, str]:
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
    said = _printed_cause(outcome, case)
    return "crashed", f"{cause}, during {stage}" + (f": {said}" if said.strip() else "")


def _cut_short(outcome: WorkerProcess, case: Case, done: bool, reason: str) -> CutShort | None:
    if outcome.killed_for:
        limit = case["timeout_s"] if outcome.killed_for == "time" else case["memory_limit_mib"]
        return {"by": outcome.killed_for, "limit": limit}
    if reason.startswith("out of memory") or (not done and -outcome.exit_code in _FROM_OUTSIDE):
        return {"by": "machine", "limit": None}
    return None


def failed_metrics(case: Case, status: str, reason: str) -> dict[str, Entry]:
    units = case["metrics"].items()
    return {name: {"status": status, "reason": reason, "unit": unit} for name, unit in units}


def overall(metrics: dict[str, Entry]) -> Result:
    """Return the status and reason of a whole sample, which are those of its worst metric."""
    worst = min(metrics.values(), key=lambda entry: STATUSES.index(entry["status"]))
    return {"status": worst["status"], "reason": worst.get("reason", "")}


def interpret(outcome: WorkerProcess, case: Case) -> Result:
    """Return the part of a record that comes from the worker."""
    facts: Json = {}
    measured: dict[str, Entry] = {}
    flags: dict[str, list[str]] = {}
    failures: dict[str, tuple[str, str]] = {}
    passed: set[str] = set(case["metrics"]) if case["role"] == "floor" else set()
    stage, ending, done = "start-up", None, False
    for kind, *parts in outcome.messages:
        if kind == "stage":
            (stage,) = parts
        elif kind == "metric":
            measured[parts[0]] = parts[2] | {"value": parts[1]}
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
        elif kind == "flag":
            for name in parts[1]:
                flags.setdefault(name, []).append(parts[0])
        elif kind == "done":
            done = True
    if not done:
        ending = _death(outcome, case, stage)
    if ending and ending[0] == "unavailable":
        measured = {}  # not even an import time under the name of a device that is not there
    metrics: dict[str, Entry] = {}
    for name, unit in case["metrics"].items():
        failure = failures.get(name) or (None if name in measured else ending)
        if failure:
            reason = _one_line(_with_cause(failure, outcome, case), case)
            if failure[0] == "unsupported" and case.get("reference", {}).get("inputs_declined"):
                reason += _INPUT_ADVICE
            metrics[name] = {"status": failure[0], "reason": reason, "unit": unit}
        elif name in measured:
            metrics[name] = {"status": "ok", "unit": unit, "checked": name in passed}
            metrics[name].update(measured[name])
            metrics[name].update({"flags": flags[name]} if name in flags else {})
        else:
            raise JobError(f"a fault in {case['measure']}: it did not report '{name}'")
    status, reason = ending or ("ok", "")
    summary: Result = (
        overall(metrics) if metrics else {"status": status, "reason": _one_line(reason, case)}
    )
    result: Result = {
        **summary,
        **facts,  # type: ignore[typeddict-item]
        "metrics": metrics,
        "started_at": outcome.started_at,
        "ended_at": outcome.ended_at,
        "cpu_s": outcome.user_cpu_s + outcome.system_cpu_s,
        "output_bytes": outcome.output_bytes,
        "notes": outcome.notes,
    }
    if cut_short := _cut_short(outcome, case, done, reason):
        result["cut_short"] = cut_short
    return result

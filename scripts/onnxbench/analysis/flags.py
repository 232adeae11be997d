"""Reasons to doubt a row, each with its advice. A flag never changes or drops a sample."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence, Set

from onnxbench.contracts.record import Entry, Record
from onnxbench.runs.moments import Moment
from onnxbench.runs.series import Series

ADVICE = {
    "high_variation": "The samples vary by over 10%. Use a quieter machine, or take more samples.",
    "outliers": "Some samples lie far from the rest. They are kept, and hardly move the median.",
    "drift": "Calls got over 15% faster or slower while they were timed. Raise `loop.warmup_s`, "
    "and check for thermal throttling.",
    "other_cpu": "Other programs used the CPU during the measurement. Stop them, or use a machine "
    "of your own, and run with --again.",
    "overlap": "A sample ran beside another job. Leave Snakemake's threads and resources as the "
    "rules set them.",
    "oversubscribed": "There were more threads than usable cores, so the times show contention "
    "rather than scaling. Lower --threads.",
    "threads_differ": "The library did not use the thread count that was asked for. See "
    "`effective` in the records.",
    "no_bytecode": "Python had no bytecode for some imports, which makes them 2 to 5 times "
    "slower. Run `python -m compileall` on that environment.",
    "unchecked": "The outputs could not be checked in full, so a fast result may be a wrong one. "
    'The report gives the reason under "Inputs and checks".',
    "guessed_dims": "Some input sizes were guessed. Set them with --dim or `dims`.",
    "guessed_values": "An input that steers the work got a guessed value, so the time may not be "
    "yours. Set it with --value or `values`.",
    "few_calls": "There were too few calls for this percentile, so it is little more than the "
    "slowest call and gets no verdict. Raise `loop.measure_s`.",
    "child_process": "The library started other processes. Their peak memory is included, but "
    "that of a process which ended early may be missing.",
    "no_turns": "The libraries did not fit in memory together, so each ran alone rather than in "
    "turns. The intervals are wider; see `turns` in the records.",
    "fallback": "The library could not run the model as it is, and ran it with other options, "
    "such as fixed input sizes. The other libraries had no such help. See `fallback` in the "
    "records.",
    "lazy": "One library puts off part of the work, so this metric is not judged against a library "
    "that does it at once. Compare the time to the first result, or to load all weights.",
    "unlike_optimizer": "There is no ratio, because the baseline is not known to have had its "
    "graph optimizer in the same state. Set `optimize: [true, false]`, or choose another baseline. "
    "An adapter of your own must define `optimizes`; see docs/adapters.md.",
    "apart": "The library and its baseline were measured at different times, so the interval is "
    "widened for the machine's drift. Run with --together.",
    "other_python": "The library and its baseline ran under different versions of Python. Give "
    "both the same version to compare the libraries alone.",
    "not_pooled": "The samples come from different hardware, models or inputs. Only the newest "
    "kind is used, and unlike results get no ratio. Run with --together.",
}
_LABELS = {
    "drift": "unsteady timing",
    "other_cpu": "busy machine",
    "overlap": "ran beside another job",
    "oversubscribed": "more threads than cores",
    "threads_differ": "another thread count",
    "no_bytecode": "no cached bytecode",
    "unchecked": "outputs not checked",
    "guessed_dims": "guessed input sizes",
    "guessed_values": "guessed input values",
    "few_calls": "too few calls",
    "fallback": "ran with other options",
    "lazy": "lazy loading",
    "unlike_optimizer": "other optimizer setting",
    "apart": "measured at different times",
    "other_python": "other Python version",
    "not_pooled": "mixed hardware or inputs",
}
DISTURBED = ("other_cpu", "overlap", "drift")
GUESSES = ("guessed_dims", "guessed_values")
_HARMLESS = ("high_variation", "outliers", "no_turns")
"""They widen the interval, so the verdict has allowed for them."""
_WITHIN_REACH = 1.5
_SPREAD = 0.10
_MAD_TO_SIGMA = 1.4826
_DRIFT = 1.15
_OTHER_CORES = 0.2
_TICKS_S = 0.03  # the kernel counts CPU time in ticks of 10 ms


def label(flag: str) -> str:
    """Return a few plain words for a flag, such as `busy machine`."""
    return _LABELS.get(flag, flag.replace("_", " "))


def overlapping(
    records: Iterable[Record], job_spans: Iterable[tuple[str, float, float]]
) -> set[Moment]:
    """Return the moments of the samples that ran beside another sample or a build on their node.

    Rivals that took turns count as one sample.
    """
    together: dict[object, list[Record]] = {}
    for record in records:
        together.setdefault(record.get("turns", {}).get("contest") or Moment.of(record), []).append(
            record
        )
    spans = [
        (
            own[0]["host"]["node"],
            min(record["started_at"] for record in own),
            max(record["ended_at"] for record in own),
            list(map(Moment.of, own)),
        )
        for own in together.values()
    ]
    spans += [(node, start, end, []) for node, start, end in job_spans]
    found: set[Moment] = set()
    longest = None
    for span in sorted(span for span in spans if span[2] > span[1]):
        if longest and longest[0] == span[0] and span[1] < longest[2]:
            found.update(span[3], longest[3])
        if not longest or longest[0] != span[0] or span[2] > longest[2]:
            longest = span
    return found


def _drift(entry: Entry) -> int:
    """Return 1 if a sample's calls got slower, -1 if they got faster, and otherwise 0."""
    timings = entry.get("timings_ns", [])
    third = len(timings) // 3
    if third < 3:
        return 0
    change = statistics.median(timings[-third:]) / max(statistics.median(timings[:third]), 1)
    return int(change >= _DRIFT) - int(change <= 1 / _DRIFT)


def _was_disturbed(record: Record) -> bool:
    duration_s = record["ended_at"] - record["started_at"]
    return bool((record.get("other_cpu_s") or 0) > _TICKS_S + _OTHER_CORES * duration_s)


def of(series: Series, overlapped: Set[Moment]) -> list[str]:
    """Return the flags that follow from a series alone."""
    if not series.values:
        return []
    records, newest, threads = series.records, series.newest, series.threads
    distances = [abs(v - series.median) / (abs(series.median) or 1) for v in series.values.values()]
    spread = _MAD_TO_SIGMA * statistics.median(distances)
    is_time = not series.is_memory
    inputs = newest.get("inputs") or {}
    is_own = series.role == "runtime" and not inputs.get("built_in")
    raised = {
        "high_variation": spread > _SPREAD,
        "outliers": len(distances) > 4 and max(distances) > max(3.5 * spread, _SPREAD),
        "drift": 2 * sum(abs(_drift(entry)) for entry in series.entries) >= len(records),
        "other_cpu": is_time and any(map(_was_disturbed, records)),
        "overlap": not overlapped.isdisjoint(series.moments.values()),
        "oversubscribed": series.threads > newest["host"]["hardware"]["usable_cores"],
        "threads_differ": newest.get("effective", {}).get("threads", threads) != threads,
        "unchecked": not series.is_checked,
        "guessed_dims": is_own and inputs.get("guessed"),
        "guessed_values": is_own and inputs.get("guessed_values"),
        "few_calls": series.has_few_calls,
        "child_process": series.is_memory and any(r.get("child_processes") for r in records),
        "no_turns": any("declined" in record.get("turns", {}) for record in records),
        "fallback": newest.get("fallback"),
        "lazy": series.lazy,
        "not_pooled": series.mixed,
    }
    sent = [flag for entry in series.entries for flag in entry.get("flags", ())]
    return [flag for flag, is_raised in raised.items() if is_raised] + sent


def _has_rival_within_reach(series: Series, among: Sequence[Series]) -> bool:
    return any(
        series.median / _WITHIN_REACH < other.median < series.median * _WITHIN_REACH
        for other in among
        if other is not series and other.is_rival and other.values and other.metric == series.metric
    )


def _matters(flag: str, series: Series, among: Sequence[Series]) -> bool:
    if flag == "drift":  # in both directions it is noise, which the interval allows for
        is_trend = 2 * abs(sum(map(_drift, series.entries))) >= len(series.records)
        return is_trend and _has_rival_within_reach(series, among)
    if flag == "other_cpu":  # the median resists a minority, and the interval allows for it
        return 2 * sum(map(_was_disturbed, series.records)) >= len(series.records)
    if flag == "few_calls":
        return series.metric in series.plan.headline
    return flag not in _HARMLESS


def doubts(raised: list[str], series: Series, among: Sequence[Series]) -> list[str]:
    """Return the flags that could change a conclusion. Only these are shown as warnings."""
    return [flag for flag in raised if series.is_rival and _matters(flag, series, among)]

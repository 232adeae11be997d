"""Variants of one model as rivals: `choices.csv`, and what it says about which to ship."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from onnxbench.analysis import comparing, eligibility, wording
from onnxbench.analysis.eligibility import ROUNDING, ErrorLimits, OutputError
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Comparisons, Results, Row
from onnxbench.analysis.wording import number
from onnxbench.contracts.record import TableRow

NAME = "choices"
COLUMNS = [
    *("workload", "size", "implementation", "threads", "latency_ms", "ratio", "ratio_low"),
    *("ratio_high", "verdict", "relative_l2", "cosine", "peak_rss_mib", "model_mib", "dominated"),
    *("top1_agreement", "memory_ratio", "size_ratio", "inputs", "status", "reason"),
    *("left_out", "worst_relative_l2", "worst_request"),
]
# The factors within which two choices are equal in error, and in memory or size.
_SAME_ERROR, _SAME_SIZE = 1.1, 1.02
_CLEAR_WITHOUT_A_VERDICT = 1.25
_MOST_SIZES = 2
_PRECISION_WORDS = re.compile(
    r"b?f(p|loat)?(8|16|32)|u?int\d+|q\d(f16)?|bnb4|half|quant[a-z]*|q?dq|opt[a-z]*|o[1-4]\b|[\W_]"
)


@dataclass(frozen=True)
class VariantChoice:
    """A variant on one runtime at one thread count."""

    latency: Row
    memory: Row | None

    @property
    def workload(self) -> str:
        return self.latency.subject.workload

    @cached_property
    def error(self) -> OutputError:
        return OutputError.of(self.latency)

    @property
    def peak_rss_mib(self) -> float | None:
        return self.memory.median if self.memory and self.memory.values else None

    @property
    def model_mib(self) -> float:
        return (self.latency.newest.get("model_bytes") or 0) / 2**20

    @property
    def has_real_inputs(self) -> bool:
        """Whether the user's file has the bulk of the data, and not just a setting."""
        inputs = self.latency.newest.get("inputs") or {}
        sizes = {name: math.prod(shape or ()) for name, shape in inputs.get("shapes", {}).items()}
        return any(sizes.get(name) == max(sizes.values()) for name in inputs.get("given", ()))

    def runs_like(self, other: VariantChoice) -> bool:
        ours, theirs = self.latency, other.latency
        return (ours.implementation, ours.threads) == (theirs.implementation, theirs.threads)

    def __str__(self) -> str:
        threads = wording.count(self.latency.threads, "thread")
        return f"{self.workload} on {self.latency.implementation} with {threads}"


def contests(comparisons: Comparisons) -> list[list[VariantChoice]]:
    """For each size, all choices, beginning with the first model's."""
    found: dict[str, list[VariantChoice]] = {}
    for among in comparisons:
        for latency in (
            s for s in among if s.subject.group and s.metric == "latency" and s.is_rival
        ):
            memories = (s for s in among if s.metric == "peak_rss")
            same = (
                s
                for s in memories
                if VariantChoice(s, None).runs_like(VariantChoice(latency, None))
            )
            found.setdefault(latency.subject.group, []).append(
                VariantChoice(latency, next(same, None))
            )
    return list(found.values())


def _original(choice: VariantChoice, contest: list[VariantChoice]) -> VariantChoice | None:
    """The first model on the same runtime and threads, if it has a figure."""
    firsts = (
        other for other in contest if other.latency.subject.parameters["original"] == other.workload
    )
    return next((f for f in firsts if f.runs_like(choice) and f.latency.values), None)


def _beats(one: VariantChoice, other: VariantChoice) -> bool:
    """No worse in time, error, memory and size, with no more threads; and better in one."""
    errors = [choice.error.relative_l2 for choice in (one, other)]
    agreements = [choice.error.top1_agreement for choice in (one, other)]
    is_alike = comparing.are_alike(one.latency, other.latency, same_model=False)
    if one.latency.threads > other.latency.threads or None in errors or not is_alike:
        return False
    counts = [
        (max(errors[0] or 0, ROUNDING), max(errors[1] or 0, ROUNDING), _SAME_ERROR),
        (*(0 if share is None else 1 - share for share in agreements), _SAME_ERROR),
        (one.peak_rss_mib or 0, other.peak_rss_mib or 0, _SAME_SIZE),
        (one.model_mib, other.model_mib, _SAME_SIZE),
    ]
    speed = comparing.compare(other.latency, one.latency)
    is_faster = speed.verdict == "better" or (
        speed.verdict is None and speed.ratio < 1 / _CLEAR_WITHOUT_A_VERDICT
    )
    return (
        (is_faster or speed.verdict == "equivalent")
        and all(ours <= theirs * same for ours, theirs, same in counts)
        and (is_faster or any(ours * same < theirs for ours, theirs, same in counts))
    )


def _against(choice: VariantChoice, first: VariantChoice | None) -> Ratio | None:
    if first is choice:
        return Ratio(1.0, None, None, None)
    if not first or not comparing.are_alike(first.latency, choice.latency, same_model=False):
        return None
    return comparing.compare(first.latency, choice.latency)


def _eligible(contest: list[VariantChoice], limits: ErrorLimits) -> list[VariantChoice]:
    return [choice for choice in contest if not eligibility.objection(choice.latency, limits)]


def _row(choice: VariantChoice, contest: list[VariantChoice], limits: ErrorLimits) -> TableRow:
    latency = choice.latency
    objection = eligibility.objection(latency, limits)
    row: dict[str, object] = {
        **dict.fromkeys(COLUMNS),
        "workload": choice.workload,
        "size": latency.subject.size,
        "implementation": latency.implementation,
        "threads": latency.threads,
        "status": latency.status,
        "reason": latency.reason,
        "left_out": str(objection) if objection else None,
    }
    if not latency.values:
        return row
    first = _original(choice, contest)
    if first and (speed := _against(choice, first)):
        row |= zip(("ratio", "ratio_low", "ratio_high", "verdict"), speed, strict=True)
        row["size_ratio"] = choice.model_mib / first.model_mib
        if choice.peak_rss_mib and first.peak_rss_mib:
            row["memory_ratio"] = choice.peak_rss_mib / first.peak_rss_mib
    if any(_beats(other, choice) for other in _eligible(contest, limits) if other is not choice):
        row["dominated"] = True
    elif not objection:  # one that is left out must not pass for one of the best
        row["dominated"] = False
    return row | {
        "relative_l2": choice.error.relative_l2,
        "cosine": choice.error.cosine,
        "top1_agreement": choice.error.top1_agreement,
        "worst_relative_l2": choice.error.worst_relative_l2,
        "worst_request": choice.error.worst_request,
        "latency_ms": latency.median,
        "peak_rss_mib": choice.peak_rss_mib,
        "model_mib": choice.model_mib,
        "inputs": "given" if choice.has_real_inputs else "generated",
    }


def table(results: Results) -> list[TableRow]:
    found, limits = contests(results.comparisons), ErrorLimits.of(results.run.manifest["config"])
    return [_row(choice, contest, limits) for contest in found for choice in contest]


def _decision(text: str, rows: Sequence[Row] = ()) -> Finding:
    return Finding("Which variant should be shipped?", text, rows, is_decision=True)


def _speed(choice: VariantChoice, first: VariantChoice | None) -> str:
    if not first or not (speed := _against(choice, first)):
        return ""
    factor = max(speed.ratio, 1 / speed.ratio)
    said = f"{factor:.2f}x {'faster' if speed.ratio < 1 else 'slower'} than {first.workload} there"
    samples = wording.count(len(choice.latency.values), "sample")
    return {
        "equivalent": f", as fast as {first.workload} there",
        "inconclusive": f", {said}, which is within the noise",
        None: f", {said} in {samples}, too few for a verdict",
    }.get(speed.verdict, f", {said}")


def _error(choice: VariantChoice) -> str:
    error, parts = choice.error, []
    if error.relative_l2 is not None:
        parts.append(f"relative L2 error {error.relative_l2:.2g}")
    if error.cosine is not None:
        parts.append(f"cosine {error.cosine:.6f}")
    if error.top1_agreement is not None:
        parts.append(f"top-1 agreement {error.top1_agreement:.1%}")
    return ", ".join(parts)


def _of_size(contest: list[VariantChoice], limits: ErrorLimits) -> Iterator[Finding]:
    """Each variant that may win at its fastest, the fastest first. Then those that may not."""
    size = contest[0].latency.subject.size
    opening = f"{size}: " if size else ""
    ordered = sorted(_eligible(contest, limits), key=lambda choice: choice.latency.median)
    fastest = {choice.workload: choice for choice in reversed(ordered)}
    for choice in (choice for choice in ordered if fastest[choice.workload] is choice):
        first = _original(choice, contest)
        start = f"{opening}{choice} takes {number(choice.latency.median)} ms"
        room = f"{number(choice.model_mib)} MiB on disk"
        if choice.peak_rss_mib:
            room += f", {number(choice.peak_rss_mib)} MiB of memory"
        if first is choice:
            yield _decision(f"{start}, as the first model; {room}.", [choice.latency])
        else:
            said = f"{start}{_speed(choice, first)}; {_error(choice)}; {room}."
            yield _decision(said, [c.latency for c in (choice, first) if c])
    for said in eligibility.left_out({str(choice): choice.latency for choice in contest}, limits):
        yield _decision(opening + said)


def findings(results: Results) -> Iterator[Finding]:
    limits, found = ErrorLimits.of(results.run.manifest["config"]), contests(results.comparisons)
    found = [contest for contest in found if any(choice.latency.values for choice in contest)]
    if results.run.outline.gate:  # its outcome is the answer, and it has limits of its own
        return
    for contest in found[:_MOST_SIZES]:
        yield from _of_size(contest, limits)
    if len(found) > _MOST_SIZES:
        rest = (choice.latency for contest in found[_MOST_SIZES:] for choice in contest)
        out = [s.subject.workload for s in rest if s.values and eligibility.objection(s, limits)]
        more = f" Left out at some of the others: {wording.listing(out)}." if out else ""
        yield _decision(f"{NAME}.csv has all {len(found)} sizes.{more}")
    if found:
        yield _decision(f"A variant needs {limits}.")
    if any(
        not choice.has_real_inputs for each in found for choice in each if choice.latency.values
    ):
        yield _decision(
            "These errors are on generated inputs, so they are only a hint: give real --inputs."
        )


def hint(comparisons: Comparisons) -> Iterator[Finding]:
    """For users' models that take the same inputs, and differ in precision or only by a suffix."""
    inputs = {
        series.subject.workload: found
        for among in comparisons
        for series in among
        if series.records and (found := series.newest.get("inputs")) and not found.get("built_in")
    }
    for (one, ours), (other, theirs) in itertools.combinations(list(inputs.items())[:100], 2):
        stems = {_PRECISION_WORDS.sub("", name.lower()) for name in (one, other)}
        is_kin = len(stems) == 1 or ours["tolerance"] != theirs["tolerance"]
        if is_kin and ours["shapes"] == theirs["shapes"]:
            yield _decision(
                f"{one} and {other} look like variants of one model: "
                "add --variants to compare their speed, size and error."
            )
            return

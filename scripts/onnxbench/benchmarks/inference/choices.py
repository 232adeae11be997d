"""Variants of one model as rivals: `choices.csv`, and the hint that some files are variants."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from onnxbench.analysis import comparing, eligibility
from onnxbench.analysis.eligibility import ROUNDING, ErrorLimits
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Comparisons, Results
from onnxbench.benchmarks.inference import recommendation, variants
from onnxbench.benchmarks.inference.variants import VariantChoice, contests
from onnxbench.contracts.record import TableRow

NAME = "choices"
COLUMNS = [
    *("workload", "size", "implementation", "threads", "latency_ms", "ratio", "ratio_low"),
    *("ratio_high", "verdict", "relative_l2", "cosine", "peak_rss_mib", "model_mib", "dominated"),
    *("top1_agreement", "memory_ratio", "size_ratio", "inputs", "status", "reason"),
    *("left_out", "worst_relative_l2", "worst_request", "recommended"),
]
# The factors within which two choices are equal in error, and in memory or size.
_SAME_ERROR, _SAME_SIZE = 1.1, 1.02
_CLEAR_WITHOUT_A_VERDICT = 1.25
_PRECISION_WORDS = re.compile(
    r"b?f(p|loat)?(8|16|32)|u?int\d+|q\d(f16)?|bnb4|half|quant[a-z]*|q?dq|opt[a-z]*|o[1-4]\b|[\W_]"
)


def _original(choice: VariantChoice, contest: list[VariantChoice]) -> VariantChoice | None:
    """The first model on the same runtime and threads, if it has a figure."""
    firsts = (other for other in contest if other.is_original)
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
    if any(
        _beats(other, choice) for other in variants.eligible(contest, limits) if other is not choice
    ):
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
        "inputs": "given" if latency.has_real_inputs else "generated",
    }


def table(results: Results) -> list[TableRow]:
    found, limits = contests(results.comparisons), ErrorLimits.of(results.run.manifest["config"])
    return [
        {**_row(choice, contest, limits), "recommended": choice is winner}
        for contest in found
        for winner in [recommendation.winner(contest, limits)]
        for choice in contest
    ]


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
            text = (
                f"{one} and {other} look like variants of one model: "
                "add --variants to compare their speed, size and error."
            )
            yield Finding(recommendation.QUESTION, text, is_decision=True)
            return

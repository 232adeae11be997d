"""Name the one choice to ship: the fastest within the error limits, confirmed on fresh samples.

The fastest of many noisy results is usually partly luck, so the finalists are measured again, and
only those samples decide.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnxbench.analysis import comparing, eligibility, wording
from onnxbench.analysis.eligibility import ErrorLimits
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.intervals import Ratio
from onnxbench.analysis.rows import Results
from onnxbench.benchmarks.inference import variants
from onnxbench.benchmarks.inference.variants import VariantChoice
from onnxbench.runs.series import Series

QUESTION = "Which variant should be shipped?"
_MOST_SIZES = 2
Contest = list[VariantChoice]


def _ratio(baseline: Series | None, series: Series | None) -> Ratio | None:
    if baseline and series and comparing.are_alike(baseline, series, same_model=False):
        return comparing.compare(baseline, series)
    return None


def _is_faster(ratio: Ratio | None) -> bool:
    return ratio is not None and ratio.verdict == "better"


def _other_side(choice: VariantChoice, ranked: Contest) -> VariantChoice | None:
    """Return the fastest choice of the first file for a variant, and the other way round."""
    return next((other for other in ranked if other.is_original != choice.is_original), None)


def _finalists(ranked: Contest) -> Contest:
    """The runner-up takes part unless it is clearly beaten."""
    if not ranked:
        return []
    close = [c for c in ranked[1:2] if not _is_faster(_ratio(c.time, ranked[0].time))]
    return list(filter(None, dict.fromkeys([ranked[0], *close, _other_side(ranked[0], ranked)])))


def finalists(results: Results) -> list[Series]:
    limits = ErrorLimits.of(results.run.manifest["config"])
    ranked = (variants.eligible(each, limits) for each in variants.contests(results.comparisons))
    return [choice.time for each in ranked for choice in _finalists(each)]


def _confirmed(contest: Contest, limits: ErrorLimits) -> Contest:
    """Return the finalists that may still win on their fresh samples, the fastest there first."""
    fresh = {
        choice: choice.time.run_off.median
        for choice in variants.eligible(contest, limits)
        if choice.time.run_off and choice.latency.run_off
        if not eligibility.objection(choice.latency.run_off, limits)
    }
    return sorted(fresh, key=fresh.__getitem__)


def winner(contest: Contest, limits: ErrorLimits) -> VariantChoice | None:
    """A variant replaces the first file only if it is shown to be faster."""
    if not (fresh := _confirmed(contest, limits)):
        return None
    best, other = fresh[0], _other_side(fresh[0], fresh)
    if best.is_original or not other:
        return best
    return best if _is_faster(_ratio(other.time.run_off, best.time.run_off)) else other


def _beside(choice: VariantChoice, other: VariantChoice) -> str:
    """Name `other` in a sentence about `choice`, leaving out what the two have in common."""
    return other.latency.subject.name if other.runs_like(choice) else str(other)


def _advice(best: VariantChoice, fresh: Contest) -> str:
    assert best.time.run_off
    other, samples = (
        _other_side(best, fresh),
        wording.count(len(best.time.run_off.values), "fresh sample"),
    )
    said = f"Ship {best}."
    if best.is_original:
        said = f"Keep {best}: no variant within the error limits beats it."
    if other and best.is_original and (ratio := _ratio(best.time.run_off, other.time.run_off)):
        said += f" In {samples}, {_beside(best, other)} {wording.predicate([ratio], 'ms')}."
    elif other and (ratio := _ratio(other.time.run_off, best.time.run_off)):
        said += f" In {samples}, it is {wording.bounded(ratio, 'ms')} than {_beside(best, other)}."
    if not best.is_original:
        said += f" It has {best.error}."
    for second in (choice for choice in fresh if choice not in (best, other)):
        ratio = _ratio(best.time.run_off, second.time.run_off)
        if ratio and ratio.verdict != "worse":
            said += f" The runner-up, {second}, {wording.predicate([ratio], 'ms')}."
    return said


def _without_winner(ranked: Contest, limits: ErrorLimits) -> str:
    if not ranked:
        return "Nothing is recommended, because every choice is left out."
    fresh = ranked[0].latency.run_off
    if fresh and (objection := eligibility.objection(fresh, limits)):
        return f"Nothing is recommended, because {ranked[0]} failed on fresh samples. {objection}"
    return f"{ranked[0]} looks fastest within the error limits, but was not measured again."


def _fastest_of_each_file(contest: Contest, ranked: Contest) -> Contest:
    """A file that may win is shown at a setting with which it may."""
    rest = sorted((c for c in contest if c.time.values), key=lambda choice: choice.time.median)
    fastest = {choice.workload: choice for choice in reversed([*ranked, *rest])}
    return sorted(fastest.values(), key=lambda choice: choice.time.median)


def _table(choices: Contest) -> list[list[str]]:
    """The times are those of the fresh samples if all have some, so that they fit the advice."""
    time = "Latency" if choices[0].time is choices[0].latency else "Mean latency"
    rows = [["File", "Runtime", "Threads", time, "Relative L2 error", "Peak memory", "On disk"]]
    is_fresh = all(choice.time.run_off and choice.time.run_off.values for choice in choices)
    for choice in choices:
        row, error, memory = choice.time, choice.error.relative_l2, choice.peak_rss_mib
        rows.append(
            [
                *(row.subject.name, row.implementation, str(row.threads)),
                wording.quantity(
                    (row.run_off if is_fresh and row.run_off else row).median, row.unit
                ),
                "" if error is None or choice.is_original else f"{error:.2g}",
                wording.quantity(memory, "MiB") if memory else "",
                wording.quantity(choice.model_mib, "MiB"),
            ]
        )
    return rows


def _left_out(
    contest: Contest, shown: Contest, best: VariantChoice | None, limits: ErrorLimits
) -> Iterator[str]:
    """A file that would have won but for its error gets a sentence of its own."""
    told = set()
    for choice in shown:
        objection = eligibility.objection(choice.latency, limits)
        ratio = _ratio(best.time, choice.time) if best else None
        if best and objection and ratio and ratio.ratio < 1:
            told.add(choice.workload)
            speed = wording.predicate([ratio], "ms")
            yield f"Against that, {_beside(best, choice)} {speed}, but it is left out. {objection}"
    rest = {str(choice): choice.latency for choice in contest if choice.workload not in told}
    yield from eligibility.left_out(rest, limits)


def _of_size(contest: Contest, limits: ErrorLimits) -> Iterator[Finding]:
    size = contest[0].latency.subject.size
    opening = f"At {size}: " if size else ""
    ranked, best = variants.eligible(contest, limits), winner(contest, limits)
    said = _advice(best, _confirmed(contest, limits)) if best else _without_winner(ranked, limits)
    shown = _fastest_of_each_file(contest, [*_confirmed(contest, limits), *ranked])
    rows = [choice.time for choice in _finalists(ranked)]
    yield Finding(QUESTION, opening + said, rows, is_decision=True, table=_table(shown))
    for text in _left_out(contest, shown, best or next(iter(ranked), None), limits):
        yield Finding(QUESTION, opening + text, is_decision=True)


def _footnote(found: list[Contest], limits: ErrorLimits) -> str:
    said = f"A variant may have {limits}."
    if len(found) > _MOST_SIZES:
        said += f" choices.csv has the recommendation for each of the {len(found)} sizes."
    if any(
        c.latency.values and not c.latency.has_real_inputs for contest in found for c in contest
    ):
        said += " The inputs were generated, so the errors are only a hint; give a --dataset."
    return said


def findings(results: Results) -> Iterator[Finding]:
    limits = ErrorLimits.of(results.run.manifest["config"])
    found = [c for c in variants.contests(results.comparisons) if any(e.time.values for e in c)]
    if found and not results.run.outline.gate:  # a gate has its own answer, and its own limits
        for contest in found[:_MOST_SIZES]:
            yield from _of_size(contest, limits)
        yield Finding(QUESTION, _footnote(found, limits), is_decision=True)

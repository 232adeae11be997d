"""The answers in plain sentences. None is stronger than the verdicts behind it."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator

from onnxbench.analysis import series as each
from onnxbench.analysis import wording
from onnxbench.analysis.intervals import MIN_ROUNDS
from onnxbench.analysis.series import Series
from onnxbench.analysis.wording import number
from onnxbench.records import Json

Comparisons = list[list[Series]]
# Question -> (benchmark, metric, role, how the sentence names the metric).
_RANKINGS = {
    "Which runtime is fastest to a first result?": [
        ("cold_start", "first_result", "runtime", "from a new process"),
        ("session_init", "first_result", "runtime", "from opening the file"),
    ],
    "Which loader is fastest?": [
        ("cold_start", "first_result", "loader", "from a new process to all weights read"),
        ("load_save", "load_touched", "loader", "a load that touches every page of weights"),
    ],
    "Which runtime is fastest in steady state?": [
        ("inference", "prefill_rate", "runtime", "prefill"),
        ("inference", "decode_rate", "runtime", "decode"),
        ("inference", "latency", "runtime", "latency"),
        ("kernels", "latency", "runtime", "latency"),
    ],
    "Which needs the least memory?": [
        ("inference", "peak_rss", "runtime", "in steady state"),
        ("cold_start", "peak_rss", "runtime", "runtimes, up to a first result"),
        ("load_save", "peak_rss", "loader", "loaders"),
    ],
}
_THREADED = ("load_touched", "save", "first_result", "latency", "prefill_rate", "decode_rate")


def _figure(series: Series) -> str:
    return f"{number(series.median)} {series.described['unit']}"


def _name(series: Series, rivals: list[Series]) -> str:
    plain = all(rival.threads == 1 for rival in rivals)
    name = series.implementation
    if fallback := series.fact("fallback"):
        name += f" with {wording.listing(fallback['options'])}"
    name += "" if plain else f" on {wording.count(series.threads, 'thread')}"
    return name + ("" if all(entry["checked"] for entry in series.entries) else " (unchecked)")


def _rivals(among: list[Series], metric: str, role: str) -> list[Series]:
    return [s for s in among if (s.metric, s.role) == (metric, role) and s.is_rival and s.values]


def _ranking(rivals: list[Series]) -> str:
    """Each implementation stands at its best thread count, against the leader."""
    ordered = sorted(rivals, key=lambda s: -s.median if s.higher_is_better else s.median)
    firsts: dict[str, Series] = {}
    for series in ordered:
        firsts.setdefault(series.implementation, series)
    best, *others = firsts.values()
    leader = _name(best, rivals)
    if not others:
        return f"only {leader} has a figure, {_figure(best)}."
    by_verdict = defaultdict(list)
    for other in others:
        verdict = each.compare(other, best).verdict if each.are_alike(other, best) else "unlike"
        by_verdict[verdict].append(f"{_name(other, rivals)} ({_figure(other)})")
    if list(by_verdict) == ["better"]:
        claim = "needs the least" if best.is_memory else "is fastest"
        return (
            f"{leader} {claim}, {_figure(best)}, ahead of {wording.listing(by_verdict['better'])}."
        )
    by_verdict["inconclusive"] += by_verdict.pop("worse", [])
    clauses = {
        "equivalent": "is within 5% of {}",
        "inconclusive": "cannot be told apart from {}",
        "better": "beats {}",
        None: f"has no verdict against {{}}, which takes {MIN_ROUNDS} samples",
        "unlike": "cannot be compared with {}",
    }
    said = [
        text.format(wording.listing(by_verdict[v])) for v, text in clauses.items() if by_verdict[v]
    ]
    return f"no clear winner. {leader} ({_figure(best)}) {'; it '.join(said)}."


def _rankings(comparisons: Comparisons, asked: list[tuple[str, str, str, str]]) -> Iterator[str]:
    for (benchmark, metric, role, words), among in itertools.product(asked, comparisons):
        is_step = metric == "latency" and any(s.metric == "decode_rate" for s in among)
        rivals = _rivals(among, metric, role)
        if among[0].benchmark == benchmark and rivals and not is_step:
            yield f"{wording.case(*among[0].label[1:])}, {words}: {_ranking(rivals)}"


def _threads(comparisons: Comparisons) -> Iterator[str]:
    for among in comparisons:
        sweeps = defaultdict(list)
        for series in among:
            if series.metric in _THREADED and series.is_rival and series.values:
                sweeps[series.implementation, series.metric].append(series)
        for (name, metric), sweep in sweeps.items():
            cores = sweep[0].records[-1]["host"]["hardware"]["usable_cores"]
            fewest = sweep[0]
            most = ([series for series in sweep[1:] if series.threads <= cores] or sweep)[-1]
            if most is fewest or not each.are_alike(fewest, most):
                continue
            outcome = {
                "better": "yes",
                "worse": "no, they cost",
                "equivalent": "no, they change nothing",
                "inconclusive": "the samples do not tell",
                None: "too few samples to tell",
            }[each.compare(fewest, most).verdict]
            yield (
                f"{wording.case(*most.label[1:])}, {name}, {metric}: {outcome}; {_figure(most)} on "
                f"{most.threads} threads against {_figure(fewest)} on {fewest.threads}."
            )


def _start_up(steady: Series) -> Series:
    """Import, session and first call in the very processes, and settings, of the steady state."""
    records = []
    for record in steady.records:
        metrics = record["metrics"]
        first_ns = metrics.get("prefill_rate", metrics["latency"])["first_call_ns"]
        value = (sum(record["start_up"].values()) + first_ns) / 1e6
        records.append({**record, "metrics": {"start": {"value": value, "checked": True}}})
    return dataclasses.replace(steady, metric="start", records=records)


def _payoff(quick: Series, slow: Series, rivals: list[Series], unit: str) -> str:
    """`quick` has the lower latency."""
    starts = _start_up(slow), _start_up(quick)
    first, second = _name(quick, rivals), _name(slow, rivals)
    runs, begins = each.compare(slow, quick).verdict, each.compare(*starts).verdict
    extra_ms, gain_ms = starts[1].median - starts[0].median, slow.median - quick.median
    if runs != "better" or gain_ms <= 0:
        return f"no figure, as neither {first} nor {second} is shown to run faster."
    if begins == "worse" and extra_ms > 0:
        return (
            f"{first} starts {number(extra_ms)} ms later than {second} but saves {number(gain_ms)} "
            f"ms each time, which pays off after about "
            f"{wording.count(math.ceil(extra_ms / gain_ms), unit)}."
        )
    start = "starts sooner too" if begins == "better" else "is not shown to start later"
    return f"nothing to trade: {first} runs faster than {second}, and {start}."


def _payoffs(comparisons: Comparisons) -> Iterator[str]:
    for among in comparisons:
        rivals = _rivals(among, "latency", "runtime") if among[0].benchmark == "inference" else []
        rivals = [s for s in rivals if all(record["status"] == "ok" for record in s.records)]
        ordered = sorted(rivals, key=lambda series: series.median)
        best = {series.implementation: series for series in reversed(ordered)}
        unit = "token" if any(series.metric == "decode_rate" for series in among) else "request"
        for other in best.values():
            if other is not ordered[0] and each.are_alike(other, ordered[0]):
                said = _payoff(ordered[0], other, rivals, unit)
                yield f"{wording.case(*other.label[1:])}: {said}"


def failures(comparisons: Comparisons) -> list[str]:
    places = defaultdict(list)
    for series in itertools.chain.from_iterable(comparisons):
        if series.status != "ok":
            places[series.implementation, series.status, series.reason].append(series)
    sentences = []
    for (name, status, reason), failed in places.items():
        where = wording.listing(series.benchmark for series in failed)
        if any(series.records for series in failed):
            where += f" on {wording.listing((series.label[1] for series in failed), most=4)}"
        sentences.append(f"{name}, {status} in {where}: {reason.rstrip('.')}.")
    return sentences


def answers(comparisons: Comparisons) -> list[Json]:
    found = {question: _rankings(comparisons, asked) for question, asked in _RANKINGS.items()}
    found["Do threads pay?"] = _threads(comparisons)
    found["When does a slower start pay off?"] = _payoffs(comparisons)
    unmeasured = ["This run did not measure that."]
    listed = [{"question": q, "sentences": list(s) or unmeasured} for q, s in found.items()]
    failed = failures(comparisons) or ["Nothing failed."]
    return [*listed, {"question": "What failed, and why?", "sentences": failed}]

"""What a regression gate will test, and how many samples it needs to be able to fail."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NoReturn

from onnxbench.analysis.gate import fewest_rounds
from onnxbench.analysis.pairing import thread_pairs
from onnxbench.analysis.wording import listing
from onnxbench.config import spelling
from onnxbench.contracts.manifest import GatePlan
from onnxbench.errors import Refused
from onnxbench.plan import contests, rivals
from onnxbench.plan.cases import Comparison, Expander
from onnxbench.records import CONTROL, FLOOR
from onnxbench.resolver.resolved import Config
from onnxbench.runs import optimizer

# With only the fewest rounds, a single disturbed one would hide any regression.
_SPARE_ROUNDS = 14


def _metrics(expander: Expander) -> list[str] | None:
    config = expander.config
    known = dict.fromkeys(m for each in config.benchmarks.values() for m in each.metrics)
    with config.at("metrics"):
        chosen = [spelling.choose("metric", name, known) for name in config.top.metrics or ()]
    return chosen or None


def _candidates(config: Config) -> list[str]:
    """Return the named candidates, or else every implementation that the user's config defines."""
    return rivals.at_top(config, "candidates") or [
        name
        for name in config.top.implementations
        if name not in config.built_in.implementations
        or set(config.said("implementations", name) or ()) - {"enabled"}
    ]


def _check_baseline(expander: Expander, comparison: Comparison, role: str, name: str) -> None:
    """Check the baseline, since a gate that took the wrong side would pass a slower build."""
    config, candidates = expander.config, _candidates(expander.config)
    taking_part = {case.implementation for case in comparison.cases if case.role == role}
    taking_part -= set(map(optimizer.unoptimized, taking_part))
    others = taking_part - {CONTROL, *rivals.at_top(config, "candidates")}
    is_usual = name == config.top.usual_baselines[role]
    if not (
        name in rivals.named_baselines(config, comparison.benchmark)
        or (is_usual and (name not in candidates or config.said("usual_baselines", role)))
        or (config.top.candidates and others == {name})
    ):
        raise Refused(
            f"a gate must be told which side is the baseline in {comparison.benchmark.name}. Name "
            f"one of {listing(sorted(taking_part - {CONTROL}))} with --baseline or `baseline`."
        )
    if reason := expander.implementations[name].unavailable:
        raise Refused(f"the gate's baseline, {name}, is unavailable: {reason}")


def _refuse_unlike(comparison: Comparison, candidate: str, baseline: str) -> NoReturn:
    raise Refused(
        f"{comparison.benchmark.name} cannot gate {candidate} against {baseline}, because their "
        "graph optimizers are not known to be in the same state. Define `optimizes` in an adapter "
        "of your own (see docs/adapters.md), set `optimize: true`, choose another baseline, or "
        "leave this benchmark out."
    )


def _tests(
    expander: Expander, comparison: Comparison, candidate: str, metrics: list[str] | None
) -> Counter[str]:
    """Count a candidate's gated tests in one comparison, by metric."""
    own = [case for case in comparison.cases if case.implementation == candidate]
    if not (own and comparison.benchmark.ranked):
        return Counter()
    baselines = expander.baselines[comparison.benchmark.name]
    _check_baseline(expander, comparison, own[0].role, baselines[own[0].role])

    def threads(name: str, metric: str) -> list[int]:
        cases = (case for case in comparison.cases if case.implementation == name)
        return [case.threads for case in cases if metric in case.spec["metrics"]]

    counts: Counter[str] = Counter()
    states = {case.implementation: case.optimizer for case in comparison.cases}
    second = optimizer.unoptimized(candidate)
    for metric, described in comparison.benchmark.metrics.items():
        chosen = (not described.by_role and baselines.get("all")) or baselines[own[0].role]
        if chosen == candidate or metric not in (metrics or [metric]):
            continue
        baseline = optimizer.stand_in(chosen, states[candidate], states)
        counts[metric] = len(thread_pairs(threads(candidate, metric), threads(baseline, metric)))
        are_alike = optimizer.are_alike(states[candidate], states.get(baseline, ""))
        if counts[metric] and not (are_alike or own[0].unavailable):
            _refuse_unlike(comparison, candidate, baseline)
        baseline = optimizer.stand_in(chosen, optimizer.OFF, states)
        if states.get(baseline) == optimizer.OFF:
            counts[metric] += len(thread_pairs(threads(second, metric), threads(baseline, metric)))
    return +counts


def _is_alone(comparisons: list[Comparison]) -> bool:
    """Whether a single implementation runs the models, so that it has no rival to be held to."""
    names = {case.implementation for each in comparisons for case in each.cases}
    return len(names - {FLOOR, CONTROL, *map(optimizer.unoptimized, names)}) == 1


def _usual_for_files(comparisons: list[Comparison]) -> list[str]:
    """Return the metrics gated for a model change.

    The tail of one repeated request is due to the machine, not the model, so it is not gated.
    """
    return list(
        dict.fromkeys(
            name
            for each in comparisons
            for name, metric in each.benchmark.metrics.items()
            if metric.ranked or metric.unit == "MiB"
            if not metric.fewest_calls
            or name in each.benchmark.headline
            or each.point.parameters().get("requests")
        )
    )


def _variant_tests(
    config: Config, comparisons: list[Comparison], files: list[str]
) -> Iterator[tuple[Comparison, str]]:
    """Yield the comparison and the metric of each test of a later file against the first."""
    own = [each for each in comparisons if each.benchmark.ranked and each.model.name in files]
    for each in own:
        named = (c for c in each.cases if c.implementation in rivals.at_top(config, "only"))
        reasons = (each.model.unavailable, *(case.unavailable for case in named))
        if reason := next(filter(None, reasons), None):
            raise Refused(f"the gate cannot measure {each.model.name}: {reason}")
    for name in files:
        if not any(
            each.model.name == name and each.point.parameters().get("original") for each in own
        ):
            raise Refused(
                f"the gate must measure the error of {name}, which `inference` does. Add that to "
                "--benchmarks, and the file to its `models`."
            )
    firsts = {contests.work_of(each) for each in own if each.model.name == files[0]}
    for each in (each for each in own if each.model.name != files[0]):
        if contests.work_of(each) not in firsts:
            raise Refused(
                f"{each.benchmark.name} does other work on {each.model.name} than on {files[0]}, "
                "so it cannot gate the change. Leave it out of --benchmarks."
            )
        for case in each.cases:
            if not case.unavailable and case.implementation not in (FLOOR, CONTROL):
                yield from ((each, metric) for metric in case.spec["metrics"])


def prepare(expander: Expander, comparisons: list[Comparison]) -> tuple[GatePlan, dict[str, int]]:
    """Return the gate, and the samples of each gated benchmark for which the user set none."""
    config, metrics = expander.config, _metrics(expander)
    counted: Counter[str] = Counter()
    benchmarks, gated = {}, set()
    files = config.variant_files
    candidates = _candidates(config)
    if files and not config.top.candidates and _is_alone(comparisons):
        candidates = []
    gated_metrics = metrics or (_usual_for_files(comparisons) if files and not candidates else None)
    for comparison, metric in _variant_tests(config, comparisons, files):
        if metric in (gated_metrics or [metric]):
            counted[metric] += 1
            benchmarks[comparison.benchmark.name] = comparison.benchmark.settings.samples
    for comparison, name in itertools.product(comparisons, candidates):
        for metric, count in _tests(expander, comparison, name, metrics).items():
            counted[metric] += count
            benchmarks[comparison.benchmark.name] = comparison.benchmark.settings.samples
            gated.add(name)
    if not (tests := counted.total()):
        raise Refused(
            "the gate has nothing to compare. Define your build under `implementations` or name "
            "it in `candidates`, and let it run beside a baseline other than itself. To gate a "
            "change to a model, give the old and the new file with --variants."
        )
    baselines = {name for each in expander.baselines.values() for name in each.values()}
    asked_for = set(candidates) & set(rivals.at_top(config, "only")) - baselines
    if left_out := {*rivals.at_top(config, "candidates"), *asked_for} - gated:
        message = (
            f"'{min(left_out)}' is compared with no baseline in this run, so it cannot be gated"
        )
        raise config.refusal(("candidates",) if config.top.candidates else ("only",), message)
    if unmeasured := [metric for metric in metrics or () if metric not in counted]:
        message = f"no case of this run has the metric '{unmeasured[0]}', so it cannot be gated"
        raise config.refusal(("metrics",), message)
    fewest, raised = fewest_rounds(tests), {}
    for benchmark, samples in benchmarks.items():
        keys = ("benchmarks", benchmark, "samples")
        if isinstance(samples, str):
            continue
        if not (config.said("samples") or config.said(*keys)):
            raised[benchmark] = max(samples, fewest + _SPARE_ROUNDS)
        elif samples < fewest:
            raise config.refusal(
                keys if config.said(*keys) else ("samples",),
                f"with {samples} samples a gate of {tests} comparisons could never "
                f"fail. It needs at least {fewest}; leave `samples` out to get "
                f"{fewest + _SPARE_ROUNDS}.",
            )
    gate = GatePlan(
        candidates=sorted(gated), tests=tests, margin=config.top.margin, metrics=gated_metrics
    )
    if files:
        gate["original"], gate["variants"] = files[0], files[1:]
    return gate, raised

"""What a regression gate will test, and how many samples it needs to be able to fail."""

from __future__ import annotations

from onnxbench.analysis.gate import fewest_rounds
from onnxbench.config import spelling
from onnxbench.contracts.manifest import GatePlan
from onnxbench.errors import Refused
from onnxbench.plan import rivals
from onnxbench.plan.cases import Comparison, Expander

# With only the fewest rounds, a single disturbed one would hide any regression.
_SPARE_ROUNDS = 14


def _metrics(expander: Expander) -> list[str] | None:
    config = expander.config
    known = dict.fromkeys(m for each in config.benchmarks.values() for m in each.metrics)
    with config.at("metrics"):
        chosen = [spelling.choose("metric", name, known) for name in config.top.metrics or ()]
    return chosen or None


def prepare(expander: Expander, comparisons: list[Comparison]) -> tuple[GatePlan, dict[str, int]]:
    """The gate, and the samples of each gated benchmark for which the user set none."""
    config, metrics = expander.config, _metrics(expander)
    named = rivals.at_top(config, "candidates")
    defined = [n for n in config.top.implementations if n not in config.built_in.implementations]
    tests, benchmarks, gated = 0, {}, set()
    for comparison in (each for each in comparisons if each.benchmark.ranked):
        baselines = expander.baselines[comparison.benchmark.name]
        for case in comparison.cases:
            baseline = baselines.get(case.role)
            count = sum(metric in (metrics or [metric]) for metric in case.spec["metrics"])
            is_candidate = case.implementation in (named or defined)
            if is_candidate and count and baseline and baseline != case.implementation:
                if reason := expander.implementations[baseline].unavailable:
                    raise Refused(f"the gate's baseline, {baseline}, is unavailable: {reason}")
                tests += count
                benchmarks[comparison.benchmark.name] = comparison.benchmark.settings.samples
                gated.add(case.implementation)
    if not tests:
        raise Refused(
            "the gate has nothing to compare. Define your build under `implementations` or name "
            "it in `candidates`, and let it run beside a baseline other than itself."
        )
    if left_out := [name for name in named if name not in gated]:
        message = f"'{left_out[0]}' is compared with no baseline in this run, so it cannot be gated"
        raise config.refusal(("candidates",), message)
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
        candidates=sorted(gated), tests=tests, margin=config.top.margin, metrics=metrics
    )
    return gate, raised

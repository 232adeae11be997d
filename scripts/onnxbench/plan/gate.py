"""What a regression gate will test, and how many samples it needs to be able to fail."""

from __future__ import annotations

from onnxbench.analysis.gate import fewest_rounds
from onnxbench.errors import Refused
from onnxbench.plan import rivals
from onnxbench.plan.cases import Comparison, Expander

# With only the fewest rounds, a single disturbed one would hide any regression.
_SPARE_ROUNDS = 14


def prepare(expander: Expander, comparisons: list[Comparison]) -> tuple[list[str], int]:
    """The candidates and the number of tests. Sets the samples where the user did not."""
    config = expander.config
    candidates = rivals.named(config, "candidates") or config.defined("implementations")
    tests, benchmarks, gated = 0, set(), set()
    for comparison in comparisons:
        baselines = expander.baselines[comparison.benchmark]
        for case in comparison.cases:
            baseline = baselines.get(case.role)
            if case.implementation in candidates and baseline not in (None, case.implementation):
                if reason := expander.implementations[baseline or ""].unavailable:
                    raise Refused(f"the gate's baseline, {baseline}, is unavailable: {reason}")
                tests += len(case.spec["metrics"])
                benchmarks.add(comparison.benchmark)
                gated.add(case.implementation)
    if not tests:
        raise Refused(
            "the gate has nothing to compare. Define your build under `implementations` or name "
            "it in `candidates`, and let it run beside a baseline other than itself."
        )
    if left_out := [name for name in rivals.named(config, "candidates") if name not in gated]:
        message = f"'{left_out[0]}' is compared with no baseline in this run, so it cannot be gated"
        raise config.refusal(("candidates",), message)
    fewest = fewest_rounds(tests)
    for benchmark in sorted(benchmarks):
        settings, keys = config.of(benchmark), ("benchmarks", benchmark, "samples")
        if not (config.said("samples") or config.said(*keys)):
            settings["samples"] = max(settings["samples"], fewest + _SPARE_ROUNDS)
        elif settings["samples"] < fewest:
            raise config.refusal(
                keys if config.said(*keys) else ("samples",),
                f"with {settings['samples']} samples a gate of {tests} comparisons could never "
                f"fail. It needs at least {fewest}; leave `samples` out to get "
                f"{fewest + _SPARE_ROUNDS}.",
            )
    return sorted(gated), tests

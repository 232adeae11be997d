"""Run the named parts, or all that need no cluster, and print a Markdown table."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import (
    against_pyperf,
    against_release,
    datasets,
    explaining,
    history,
    large_model,
    operators,
    per_sample,
    scale,
    under_load,
    verdicts,
)
from bench.driving import Line
from onnxbench.measure import host

Part = Callable[[Path], Iterator[Line]]
PARTS: dict[str, Part] = {
    "loop": per_sample.timing_loop,
    "worker": per_sample.empty_worker,
    "idle": scale.idle_scheduler,
    "scale": scale.thousands_of_jobs,
    "pyperf": against_pyperf.wall_time,
    "verdicts": against_pyperf.false_verdicts,
    "pyperf-verdicts": against_pyperf.false_verdicts_of_pyperf,
    "turns": verdicts.with_turns,
    "five-percent": verdicts.a_twentieth_more,
    "bare": verdicts.turns_over_bare_loop,
    "gate": verdicts.time_to_verdict,
    "minilm": against_release.minilm,
    "default": against_release.default_run,
    "auto": verdicts.replayed,
    "operators": operators.transformer_suite,
    "explain": explaining.explain_minilm,
    "explain-resnet": explaining.explain_resnet,
    "throughput": under_load.request_rate,
    "model": large_model.growth,
    "dataset-loop": datasets.against_a_bare_loop,
    "recommendation": datasets.recommendation,
    "model-gate": datasets.model_gate,
    "steps": history.steps,
    "history": history.page,
    "cluster": scale.on_cluster,
}
QUICK: dict[str, Part] = {
    "turns": verdicts.with_turns,
    "five-percent": verdicts.a_twentieth_more,
    "bare": partial(verdicts.turns_over_bare_loop, samples=20),
    "gate": partial(verdicts.time_to_verdict, repeats=1, gates=3),
    "minilm": against_release.minilm,
    "default": partial(against_release.default_run, samples=1),
}
"""How soon a verdict comes and how sharp it is, with fewer repetitions."""

parser = argparse.ArgumentParser("python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--quick", action="store_true", help=f"short forms of {', '.join(QUICK)}")
arguments = parser.parse_args()
parts = QUICK if arguments.quick else PARTS
names = arguments.parts or [name for name in parts if name != "cluster"]
if unknown := [name for name in names if name not in parts]:
    parser.error(f"unknown part '{unknown[0]}'")
machine = host.hardware()
print(f"{machine['processor']}, {machine['usable_cores']} usable cores\n")
print("| Figure | Measured | Target | Met |\n|---|---|---|---|")
for name in names:
    with tempfile.TemporaryDirectory() as folder:
        for figure, measured, target, met in parts[name](Path(folder)):
            outcome = "" if met is None else "yes" if met else "**no**"
            print(f"| {figure} | {measured} | {target} | {outcome} |", flush=True)

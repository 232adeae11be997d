"""Run the named parts, or all that need no cluster, and print a Markdown table."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from bench import (
    against_pyperf,
    explaining,
    large_model,
    operators,
    per_sample,
    scale,
    under_load,
    verdicts,
)
from onnxbench.measure import host

PARTS = {
    "loop": per_sample.timing_loop,
    "worker": per_sample.empty_worker,
    "idle": scale.idle_scheduler,
    "scale": scale.thousands_of_jobs,
    "pyperf": against_pyperf.wall_time,
    "verdicts": against_pyperf.false_verdicts,
    "pyperf-verdicts": against_pyperf.false_verdicts_of_pyperf,
    "turns": verdicts.with_turns,
    "alone": verdicts.beside_and_alone,
    "turns-pyperf": verdicts.time_to_verdict,
    "gate": verdicts.gate_of_equals,
    "auto": verdicts.replayed,
    "operators": operators.transformer_suite,
    "explain": explaining.explain_minilm,
    "explain-resnet": explaining.explain_resnet,
    "throughput": under_load.request_rate,
    "model": large_model.growth,
    "cluster": scale.on_cluster,
}

parser = argparse.ArgumentParser("python -m bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
names = parser.parse_args().parts or [name for name in PARTS if name != "cluster"]
if unknown := [name for name in names if name not in PARTS]:
    parser.error(f"unknown part '{unknown[0]}'")
machine = host.hardware()
print(f"{machine['processor']}, {machine['usable_cores']} usable cores\n")
print("| Figure | Measured | Target | Met |\n|---|---|---|---|")
for name in names:
    with tempfile.TemporaryDirectory() as folder:
        for figure, measured, target, met in PARTS[name](Path(folder)):
            outcome = "" if met is None else "yes" if met else "**no**"
            print(f"| {figure} | {measured} | {target} | {outcome} |", flush=True)

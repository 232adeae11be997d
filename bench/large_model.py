"""Our own time and memory for a user's model of the default size, and of ten times that."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Cost, Line
from onnxbench.measure.process import BOOT
from onnxbench.store import layout


def _stages(folder: Path, layers: int) -> dict[str, Cost]:
    folder.mkdir()
    recipe = {"layers": layers, "dim": 1024, "layout": "2-file", "seed": 0}
    build = "from onnxbench.workloads.built_in import gemm_chain; "
    build += f"gemm_chain.build('chain.onnx', {recipe})"
    driving.timed(folder, "-c", build)
    config = {**driving.BARE, "models": {"chain": "chain.onnx"}, "samples": 1, "threads": [1]}
    config |= {
        "run": ["load_save"],
        "only": ["onnx"],
        "benchmarks": {"load_save": {"layouts": ["2-file"]}},
    }
    costs = {"planning, which hashes it": driving.run(folder, config, "--", "--dry-run")}
    whole = driving.run(folder, config)
    (metrics,) = (record["metrics"] for record in driving.stored(folder))
    timed_s = sum(metrics[name]["value"] for name in ("load_touched", "save_synced")) / 1e3
    costs["a run of one load and save, less the timed part"] = whole._replace(
        seconds=whole.seconds - timed_s
    )
    costs["planning again"] = driving.run(folder, config, "--", "--dry-run")
    key = next(p.stem for p in (folder / layout.SPECS).glob("chain-*.json"))
    costs["hashing its weights for the checks"] = driving.timed(folder, BOOT, "tasks", "step", key)
    return costs


def growth(folder: Path) -> Iterator[Line]:
    small, large = _stages(folder / "small", 40), _stages(folder / "large", 400)
    for stage, few in small.items():
        many = large[stage]
        yield (
            f"160 to 1,600 MiB: {stage}",
            f"{few.seconds:.1f} to {many.seconds:.1f} s; "
            f"{few.peak_mib:.0f} to {many.peak_mib:.0f} MiB",
            "at most 10x",
            max(many.seconds / few.seconds, many.peak_mib / few.peak_mib) <= 10,
        )

"""Thousands of empty samples: Snakemake's cost for each, and how the totals grow."""

from __future__ import annotations

import itertools
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Cost, Line
from onnxbench import files
from onnxbench.measure.process import BOOT

_ROUNDS = 10


def _empty(jobs: int, rounds: int = _ROUNDS) -> dict[str, object]:
    sizes = list(range(1, jobs // rounds + 1))
    return {"run": ["empty"], "samples": rounds, "benchmarks": {"empty": {"sizes": sizes}}}


def idle_scheduler(folder: Path) -> Iterator[Line]:
    config = driving.exp_config([1024], ["onlooker"], _ROUNDS)
    config["implementations"] = {
        "onlooker": {"adapter": str(Path(__file__).with_name("onlooker.py"))}
    }
    kernels = {"ops": ["Exp"], "sizes": [1024], "implementations": ["onlooker"]}
    benchmarks = {"kernels": kernels, "empty": {"sizes": list(range(1, 1000 // _ROUNDS + 1))}}
    driving.run(folder, {**config, "benchmarks": benchmarks, "run": ["empty", "kernels"]})
    late = [record for record in driving.stored(folder) if record["benchmark"] == "kernels"][-3:]
    share = max(record["effective"]["snakemake_cpu_share"] for record in late)
    figure = "Snakemake's CPU use during a sample, late in 1,000"
    yield figure, f"{share:.2%} of a core", "under 1%", share < 0.01


def _stages(folder: Path, jobs: int) -> dict[str, Cost]:
    config = _empty(jobs)
    costs = {"planning": driving.run(folder, config, "--", "--dry-run", "--quiet")}
    costs["the whole run"] = driving.run(folder, config)
    costs["a no-op rerun"] = driving.run(folder, config)
    costs["aggregation"] = driving.timed(folder, BOOT, "engine.tasks", "summary")
    parts = [
        driving.timed(folder, BOOT, "engine.tasks", *task.split())
        for task in ("workbook", "figure empty", "page")
    ]
    costs["the report"] = Cost(sum(p.seconds for p in parts), max(p.peak_mib for p in parts), [])
    return costs


def _gap_ms(folder: Path) -> float:
    pairs = itertools.pairwise(driving.stored(folder))
    return float(
        statistics.median(after["started_at"] - before["ended_at"] for before, after in pairs) * 1e3
    )


def thousands_of_jobs(folder: Path) -> Iterator[Line]:
    bare_s = sum(driving.bare_python_s() for _ in range(500))
    small = _stages(folder / "small", 1000)
    bare_s += sum(driving.bare_python_s() for _ in range(500))
    whole_s = small["the whole run"].seconds
    yield (
        "a run of 1,000 empty samples, over 1,000 times `python -c pass`",
        f"{whole_s / bare_s:.2f}x; {whole_s:.1f} against {bare_s:.1f} s",
        "at most 6x",
        whole_s <= 6 * bare_s,
    )
    (folder / "Snakefile").write_text('rule one:\n    output: "one"\n    shell: "touch {output}"\n')
    dry_s = statistics.median(
        driving.timed(folder, "-m", "snakemake", "-n").seconds for _ in range(3)
    )
    rerun_s = small["a no-op rerun"].seconds
    target = f"3 s more than three starts of Snakemake: {3 * dry_s + 3:.1f} s"
    yield "a no-op rerun of 1,000 jobs", f"{rerun_s:.1f} s", target, rerun_s <= 3 * dry_s + 3
    large = _stages(folder / "large", 10_000)
    for stage, few in small.items():
        many = large[stage]
        growth = many.seconds / few.seconds, many.peak_mib / few.peak_mib
        yield (
            f"{stage}, 1,000 to 10,000 jobs",
            f"{few.seconds:.1f} to {many.seconds:.1f} s ({growth[0]:.1f}x); "
            f"{few.peak_mib:.0f} to {many.peak_mib:.0f} MiB ({growth[1]:.1f}x)",
            "at most 12x",
            max(growth) <= 12,
        )
    gaps = _gap_ms(folder / "small"), _gap_ms(folder / "large")
    figure = "the median gap between workers, 1,000 to 10,000 jobs"
    yield figure, f"{gaps[0]:.0f} to {gaps[1]:.0f} ms", "at most 1.2x", gaps[1] <= 1.2 * gaps[0]


def on_cluster(folder: Path) -> Iterator[Line]:
    """Comparisons as small as the default preset's smallest: 18 samples each."""
    jobs, config = 108, _empty(108, rounds=18)
    profile = str(files.WORKFLOW / "profiles" / "slurm")
    each_s = driving.run(folder / "spread", config, "--", "--profile", profile).seconds / jobs
    figure = "a sample on SLURM: 6 comparisons of 18 empty samples, 2 nodes, reports included"
    yield figure, f"{each_s:.2f} s", "under 3 s", each_s < 3
    script = (
        "import subprocess, sys; subprocess.run(['srun', '--exclusive', *sys.argv[1:]], check=True)"
    )
    (folder / "config.yaml").write_text((folder / "spread" / "config.yaml").read_text())
    command = (sys.executable, "-m", "onnxbench", "run", "--configfile", "config.yaml")
    each_s = driving.timed(folder, "-c", script, *command).seconds / jobs
    yield "the same samples in one exclusive allocation", f"{each_s:.2f} s", "", None

"""What a suite of operator cases costs."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

from bench import driving
from bench.driving import Line

_RUNTIMES = ["onnxruntime", "tract"]


def transformer_suite(folder: Path) -> Iterator[Line]:
    """As a user runs it: six samples, with the floor, the control and the reports."""
    kernels = {"suite": "transformer"}
    config = {"run": ["kernels"], "only": _RUNTIMES, "benchmarks": {"kernels": kernels}}
    seconds = driving.run(folder, config).seconds
    with (folder / "results/summary.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["implementation"] in _RUNTIMES]
    cases = len({(row["workload"], row["variant"], row["size"]) for row in rows})
    good = sum(row["status"] == "ok" and "unchecked" not in row["flags"] for row in rows)
    yield (
        "the `transformer` suite on onnxruntime and tract",
        f"{seconds:.0f} s for {cases} cases; {good} of {len(rows)} rows have a checked figure",
        "at most 300 s",
        seconds <= 300 and good == len(rows),
    )

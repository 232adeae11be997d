"""How often the history finds a step, or one that is not there, and how long its page takes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench import driving
from bench.driving import Line
from onnxbench.analysis import find_steps
from onnxbench.history.entry import Entry, Key, Library, Machine, Reading, Scale, Work
from onnxbench.history.store import Store

_SERIES, _RUNS, _ROWS = 2000, 200, 500


def _noise(random: np.random.Generator, size: int | tuple[int, int], freedom: int = 4) -> Any:
    """Student's t times 3%. With 4 degrees of freedom, its standard deviation is 4.2%."""
    outliers = np.where(random.random(size) < 0.02, random.uniform(1.2, 2, size), 1)
    return np.exp(0.03 * random.standard_t(freedom, size)) * outliers


def _share_found(size: float, freedom: int) -> float:
    random, hits = np.random.default_rng(1), 0
    for place in random.integers(30, _RUNS - 30, _SERIES):
        values = _noise(random, _RUNS, freedom) * np.where(np.arange(_RUNS) < place, 1, size)
        hits += any(abs(step.index - place) <= 3 for step in find_steps(values))
    return hits / _SERIES


def steps(folder: Path) -> Iterator[Line]:
    flat = _noise(np.random.default_rng(0), (_SERIES, _RUNS))
    share = sum(bool(find_steps(values)) for values in flat) / _SERIES
    yield "flat series of 200 runs with a false step", f"{share:.1%}", "at most 5%", share <= 0.05
    nightly = [any(find_steps(values[:n]) for n in range(_RUNS + 1)) for values in flat[:200]]
    yield "the same, if searched after every run", f"{np.mean(nightly):.1%}", "", None
    for size, target in ((1.05, 0.85), (1.1, 0.98)):
        figure, share = f"steps of {size - 1:.0%} found within 3 runs", _share_found(size, 4)
        yield figure, f"{share:.1%}", f"at least {target:.0%}", share >= target
        yield "the same, with 3 degrees of freedom", f"{_share_found(size, 3):.1%}", "", None


def _fill(folder: Path, runs: int) -> None:
    """Half of the rows are baselines. A tenth of the others become slower at some point."""
    random, store = np.random.default_rng(2), Store(folder, create=True)
    values = 10 * _noise(random, (_ROWS, runs))
    for row in range(1, _ROWS, 20):
        values[row, random.integers(runs) :] *= random.uniform(1.1, 1.5)
    for run in range(runs):
        readings, column = [], values[:, run].round(4).tolist()
        for row, name in zip(range(_ROWS), itertools.cycle(("base", "mine"))):
            key = Key("inference", f"model{row // 2}", "", "batch=1", name, 1, "latency")
            ratio = round(column[row] / column[row - 1], 5) if row % 2 else None
            baseline = ("base", 1) if ratio else None
            where = "m", str(row // 2), str(run)
            readings.append(Reading(key, "ok", column[row], ratio, baseline, *where))
        builds = {"base": "pinned", "mine": str(run)}
        entry = Entry(
            label=f"a{run:06}",
            measured_at=1.7e9 + 86_400 * run,
            facts={},
            packages={f"package{number}": "1.0" for number in range(100)},
            libraries={n: Library("1.0", build, None, n, {}, {}) for n, build in builds.items()},
            machines={"m": Machine("a made-up machine", {})},
            works={str(n): Work(f"model{n}", {}, []) for n in range(_ROWS // 2)},
            scales={"inference": {"latency": Scale("ms", "lower")}},
            readings=readings,
        )
        store.add(entry)


def page(folder: Path) -> Iterator[Line]:
    seconds = {}
    for runs in (100, 1000):
        _fill(folder / str(runs), runs)
        seconds[runs] = driving.timed(folder, "-m", "onnxbench", "history", str(runs)).seconds
    long, growth = seconds[1000], seconds[1000] / seconds[100]
    yield "the page of 1,000 runs of 500 rows", f"{long:.1f} s", "under 60 s", long < 60
    yield "that time over the time for 100 runs", f"{growth:.1f}x", "at most 15x", growth <= 15

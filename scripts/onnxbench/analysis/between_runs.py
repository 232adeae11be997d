"""Compare two runs. They were never interleaved, so a change must exceed what drift explains."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from onnxbench.analysis import comparing, gate, intervals, wording
from onnxbench.analysis.gate import Standard, State, Test
from onnxbench.analysis.intervals import Ratio
from onnxbench.runs.moments import Moment
from onnxbench.runs.outline import Subject
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series
from onnxbench.store import digests

SYSTEM = ("os", "governor", "cpu_quota", "file_system")
"""The facts of a host that can change a timing, other than its hardware."""
_LEAST_DRIFT = 1.10
_ROWS_FOR_DRIFT = 3


def by_key(run: Run) -> dict[tuple[Subject, str, int, str], Series]:
    """Return a run's series under the keys that they share with those of another run."""
    every = itertools.chain.from_iterable(run.comparisons)
    return {(s.subject, s.implementation, s.threads, s.metric): s for s in every}


def hardware(run: Run) -> set[str]:
    """Return each kind of machine in a run. The label tells apart those that look alike."""
    label = run.manifest["config"].get("hardware")
    return {json.dumps([host["hardware"], label], sort_keys=True) for host in run.hosts}


def kind_of_machine(series: Series) -> str:
    """Return a digest that is equal for the machines whose figures can be compared."""
    record = series.newest
    return digests.of_value([record["host"]["hardware"], record.get("hardware_label")])[:6]


def machine(series: Series) -> str:
    """Name its kind of machine. The digest tells apart kinds with the same processor."""
    record = series.newest
    hardware = record["host"]["hardware"]
    cores = wording.count(hardware["usable_cores"], "core")
    parts = filter(None, [record.get("hardware_label"), hardware["processor"], cores])
    return f"{', '.join(parts)} [{kind_of_machine(series)}]"


def _facts(run: Run) -> dict[str, object]:
    host, manifest = run.hosts[-1], run.manifest
    newest = [series.newest for series in by_key(run).values() if series.values]
    return {
        "hardware": host["hardware"],
        "system": {key: host.get(key) for key in SYSTEM},
        "variable": host["variables"],
        "onnxbench": manifest["onnxbench"],
        "python": manifest["python"],
        "version": {r["implementation"]: r.get("version") for r in newest},
        "build": {r["implementation"]: r["implementation_digest"] for r in newest},
        "model": {f"{r['workload']} {r['variant']}".strip(): r["model_sha256"] for r in newest},
        "package": manifest["packages"],
        "setting": manifest["config"],
    }


@dataclass(frozen=True)
class Judgement:
    tests: list[Test[Series]]
    """One for each row of a rival in the earlier run."""
    allowances: dict[tuple[str, bool], float]
    """The factor that a cost may grow by: for each implementation, in time and in memory."""
    added: int
    """How many rows only the later run has."""

    def allowed(self, series: Series) -> float:
        return self.allowances[series.implementation, series.is_memory]


def differing(place: str, base: Any, new: Any) -> Iterator[str]:
    """Yield a line for each value that differs between two nested dictionaries."""
    if isinstance(base, dict) and isinstance(new, dict):
        for key in {**base, **new}:
            yield from differing(f"{place} {key}".strip(), base.get(key), new.get(key))
    elif base != new:
        before, after = ("none" if value is None else value for value in (base, new))
        yield f"{place}: {before} -> {after}"


def differences(base: Run, new: Run) -> list[str]:
    return list(differing("", _facts(base), _facts(new)))


def _fresh(series: Series, earlier: Series) -> Series:
    """Leave out the samples that the earlier run has too, which show nothing of a change."""
    known = set(earlier.moments.values())
    return replace(series, records=[r for r in series.records if Moment.of(r) not in known])


def _drift(series: Series, unchanged: list[tuple[Series, float]]) -> float:
    """What the unchanged rows of other implementations moved by, where there are enough."""
    moves = [
        move
        for other, move in unchanged
        if other.implementation != series.implementation and other.is_memory == series.is_memory
    ]
    least = comparing.MEMORY_DRIFT if series.is_memory else _LEAST_DRIFT
    if len(moves) < _ROWS_FOR_DRIFT:
        return comparing.drift(series)
    return max(math.exp(np.quantile(moves, 0.95, method="higher")), least)


def _cost(fewest: int, base: Series, new: Series, alpha: float) -> Ratio:
    """The interval is not widened for drift, since the allowance stands beside it."""
    costs = [list(series.costs.values()) for series in (base, new)]
    return intervals.compare_apart(costs[0], costs[1], 1.0, alpha, fewest)


def _test(before: Series, after: Series | None, standard: Standard) -> Test[Series]:
    if after is None:
        state = State.REGRESSION if before.values else State.EXEMPT
        return Test(before, before, state, "the later run does not have it")
    if before.status == after.status == "unavailable":
        return Test(after, before, State.EXEMPT, "it is unavailable in both runs")
    if before.status == after.status == "wrong_output":
        return Test(after, before, State.BLIND, "its outputs are wrong in both runs")
    if before.values and after.values and not (after := _fresh(after, before)).records:
        return Test(before, before, State.EXEMPT, "both runs hold the very same samples")
    return gate.judge_pair(after, before, standard)


def compare(base: Run, new: Run, margin: float | None) -> Judgement:
    """`margin` is a factor such as 1.1. With one, fewer than six samples are judged too."""
    earlier, later = by_key(base), by_key(new)
    pairs = [(before, later.get(key)) for key, before in earlier.items()]
    unchanged = [
        (after, abs(math.log(after.median / before.median)))
        for before, after in pairs
        if after
        and comparing.are_alike(before, after)
        and before.newest["fingerprint"] == after.newest["fingerprint"]
        and len(_fresh(after, before).records) == len(after.records)
    ]
    pairs = [(before, after) for before, after in pairs if before.is_rival and before.plan.ranked]
    kinds = {(before.implementation, before.is_memory): before for before, _ in pairs}
    allowances = {kind: margin or _drift(series, unchanged) for kind, series in kinds.items()}
    judgement = Judgement([], allowances, len(later.keys() - earlier.keys()))
    cost = partial(_cost, 1 if margin else intervals.MIN_ROUNDS)
    standard = Standard(
        sum(bool(before.values) for before, _ in pairs) or 1,
        judgement.allowed,
        cost,
        is_paired=False,
    )
    return replace(judgement, tests=[_test(before, after, standard) for before, after in pairs])

"""Compare two runs. They were never interleaved, so a change must exceed what drift explains."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from onnxbench.analysis import comparing, intervals
from onnxbench.analysis.intervals import Ratio
from onnxbench.runs.outline import Subject
from onnxbench.runs.run import Run
from onnxbench.runs.series import Series

_LEAST_DRIFT = 1.10
_ROWS_FOR_DRIFT = 3


def by_key(run: Run) -> dict[tuple[Subject, str, int, str], Series]:
    """Return a run's series under the keys that they share with those of another run."""
    every = itertools.chain.from_iterable(run.comparisons)
    return {(s.subject, s.implementation, s.threads, s.metric): s for s in every}


def hardware(run: Run) -> set[str]:
    return {json.dumps(host["hardware"], sort_keys=True) for host in run.hosts}


def _facts(run: Run) -> dict[str, object]:
    host, manifest = run.hosts[-1], run.manifest
    newest = [series.newest for series in by_key(run).values() if series.values]
    return {
        "hardware": host["hardware"],
        "system": {key: host.get(key) for key in ("os", "governor", "cpu_quota", "file_system")},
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
class Change:
    base: Series
    new: Series
    result: Ratio
    allowed: float
    """The factor that was put down to drift, or the margin."""


@dataclass
class Differences:
    changes: list[Change] = field(default_factory=list)
    vanished: list[Series] = field(default_factory=list)
    failing: list[Series] = field(default_factory=list)
    unlike: list[Series] = field(default_factory=list)
    """Their model, inputs or laziness changed."""
    added: int = 0


def _differing(place: str, base: Any, new: Any) -> Iterator[str]:
    if isinstance(base, dict) and isinstance(new, dict):
        for key in {**base, **new}:
            yield from _differing(f"{place} {key}".strip(), base.get(key), new.get(key))
    elif base != new:
        before, after = ("none" if value is None else value for value in (base, new))
        yield f"{place}: {before} -> {after}"


def differences(base: Run, new: Run) -> list[str]:
    return list(_differing("", _facts(base), _facts(new)))


def _shares_samples(base: Series, new: Series) -> bool:
    return bool(set(base.moments.values()) & set(new.moments.values()))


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


def _judge(base: Series, new: Series, allowed: float, alpha: float, fewest: int) -> Ratio:
    if base.values == new.values and _shares_samples(base, new):
        return Ratio(1.0, 1.0, 1.0, "equivalent")
    costs = [list(series.costs.values()) for series in (base, new)]
    result = intervals.compare_apart(costs[0], costs[1], 1.0, alpha, fewest)
    if (low := result.low) and (high := result.high):  # not widened: the allowance stands beside it
        verdict = "worse" if low > allowed else "better" if high < 1 / allowed else "inconclusive"
        within = low >= 1 / allowed and high <= allowed
        result = result._replace(verdict="equivalent" if within else verdict)
    return result.inverted() if base.higher_is_better else result


def compare(base: Run, new: Run, margin: float | None) -> Differences:
    """`margin` is a factor such as 1.1. With one, fewer than six samples are judged too."""
    earlier, later = by_key(base), by_key(new)
    outcome, pairs = Differences(added=len(later.keys() - earlier.keys())), []
    for key, before in earlier.items():
        after = later.get(key)
        if (
            before.values
            and after
            and comparing.are_alike(before, after)
            and before.lazy == after.lazy
        ):
            pairs.append((before, after))
        elif before.values and before.is_rival:
            kind = outcome.unlike if after and after.values else outcome.failing
            (kind if after else outcome.vanished).append(after or before)
    unchanged = [
        (after, abs(math.log(after.median / before.median)))
        for before, after in pairs
        if before.records[-1]["fingerprint"] == after.records[-1]["fingerprint"]
        and not _shares_samples(before, after)
    ]
    pairs = [
        (before, after)
        for before, after in pairs
        if before.is_rival and after.plan.ranked and comparing.can_be_judged(before, after)
    ]
    drifts: dict[tuple[str, bool], float] = {}
    for before, after in pairs:
        if (kind_of := (after.implementation, after.is_memory)) not in drifts:
            drifts[kind_of] = margin or _drift(after, unchanged)
        fewest = 1 if margin else intervals.MIN_ROUNDS
        result = _judge(before, after, drifts[kind_of], intervals.ALPHA / len(pairs), fewest)
        outcome.changes.append(Change(before, after, result, drifts[kind_of]))
    return outcome

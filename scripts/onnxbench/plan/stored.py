"""The records that are on disk already."""

from __future__ import annotations

import os
import sys
import time
from dataclasses import dataclass

from onnxbench import layout, records
from onnxbench.analysis.interleaving import Moment


@dataclass(frozen=True)
class Stored:
    path: str
    retry: int
    statuses: frozenset[str]
    environment: str
    moment: Moment


def _set_aside(path: str, why: str) -> None:
    target = f"{layout.DAMAGED}/{path.removeprefix(layout.RAW)[1:]}.{time.time_ns()}"
    os.makedirs(os.path.dirname(target), exist_ok=True)
    os.replace(path, target)
    print(f"onnxbench: {path} is damaged ({why}); moved to {layout.DAMAGED}", file=sys.stderr)


def read(folder: str) -> dict[int, dict[int, Stored]]:
    """The latest try of each sample of a case, by attempt and round. Damaged ones are moved."""
    attempts: dict[int, dict[int, Stored]] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        path = f"{folder}/{name}"
        try:
            attempt, round_, retry = layout.record_numbers(path)
        except ValueError:
            continue
        try:
            with open(path, "rb") as file:
                record = records.parse(file.read(), path)
        except records.Damaged as why:
            _set_aside(path, str(why))
            continue
        statuses = frozenset(metric["status"] for metric in record["metrics"].values())
        rounds = attempts.setdefault(attempt, {})
        if round_ not in rounds or rounds[round_].retry < retry:
            rounds[round_] = Stored(path, retry, statuses, record["environment"], Moment.of(record))
    return attempts

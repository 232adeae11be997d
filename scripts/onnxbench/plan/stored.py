"""The records that are on disk already."""

from __future__ import annotations

import os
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


class Store:
    def __init__(self) -> None:
        self.damaged: dict[str, str] = {}
        """The records that were found damaged, each with the reason."""

    def read(self, folder: str) -> dict[int, dict[int, Stored]]:
        """The latest whole try of each sample of a case, by attempt and round."""
        attempts: dict[int, dict[int, Stored]] = {}
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            path = f"{folder}/{name}"
            try:
                attempt, round_, retry = layout.record_numbers(path)
            except ValueError:
                continue
            try:
                record = records.read_record(path)
            except records.Damaged as why:
                self.damaged[path] = str(why)
                continue
            statuses = frozenset(metric["status"] for metric in record["metrics"].values())
            rounds = attempts.setdefault(attempt, {})
            if round_ not in rounds or rounds[round_].retry < retry:
                moment = Moment.of(record)
                rounds[round_] = Stored(path, retry, statuses, record["environment"], moment)
        return attempts

"""The records that are on disk already, and which of them still count."""

from __future__ import annotations

import os
from dataclasses import dataclass

from onnxbench import records
from onnxbench.analysis.interleaving import Moment
from onnxbench.contracts.record import Record
from onnxbench.measure import host
from onnxbench.plan.cases import Case
from onnxbench.store import layout, loaded
from onnxbench.store.memo import Memo


@dataclass(frozen=True)
class Stored:
    path: str
    retry: int
    statuses: frozenset[str]
    environment: str
    moment: Moment


def _was_the_machine_s_fault(record: Record, case: Case) -> bool:
    """Whether it was ended from outside, or at a limit that has since been raised."""
    if not (cut := record.get("cut_short")):
        return False
    limits = {"time": case.spec["timeout_s"], "memory": case.spec["memory_limit_mib"]}
    now, then = limits.get(cut["by"]), cut["limit"]
    return now is None or then is None or now > then


class Store:
    def __init__(self, memo: Memo) -> None:
        self.memo = memo
        self.damaged: dict[str, str] = {}
        """The records that were found damaged, each with the reason."""
        self.void: set[str] = set()
        """Those that were read, and count no longer."""
        self._last_try: dict[str, dict[tuple[int, int], int]] = {}
        self._digests: dict[tuple[str, str | None, tuple[str, ...]], str | None] = {}

    def _digest_now(self, path: str, relative: str | None, case: Case) -> str | None:
        search = case.spec["reach"]["search"]
        if (key := (path, relative, tuple(search))) not in self._digests:
            found = loaded.locate(path, relative, search)
            is_there = os.path.isfile(found) and os.access(found, os.R_OK)
            self._digests[key] = self.memo.loaded_file(found) if is_there else None
        return self._digests[key]

    def _counts(self, record: Record, case: Case) -> bool:
        """Whether a worker would load the same files now, and would not get further."""
        is_from_here = record["host"].get("node") == host.node()
        return not _was_the_machine_s_fault(record, case) and all(
            self._digest_now(file["path"], file["relative"], case) == file["digest"]
            for file in record.get("loaded", ())
            if is_from_here or not loaded.is_each_node_s_own(file["path"])
        )

    def read(self, case: Case) -> dict[int, dict[int, Stored]]:
        """The latest try that still counts of each sample of a case, by attempt and round."""
        attempts: dict[int, dict[int, Stored]] = {}
        last_try = self._last_try[case.folder] = {}
        for name in os.listdir(case.folder) if os.path.isdir(case.folder) else ():
            path = f"{case.folder}/{name}"
            try:
                attempt, round_, retry = layout.record_numbers(path)
            except ValueError:
                continue
            try:
                record = records.read_record(path)
            except records.Damaged as why:
                self.damaged[path] = str(why)
                continue
            last_try[attempt, round_] = max(retry, last_try.get((attempt, round_), 0))
            if not self._counts(record, case):
                self.void.add(path)
                continue
            statuses = frozenset(metric["status"] for metric in record["metrics"].values())
            rounds = attempts.setdefault(attempt, {})
            if round_ not in rounds or rounds[round_].retry < retry:
                moment = Moment.of(record)
                rounds[round_] = Stored(path, retry, statuses, record["environment"], moment)
        return attempts

    def _is_stale(self, waiting: str, case: Case) -> bool:
        try:
            return os.path.exists(waiting) and not self._counts(records.read_record(waiting), case)
        except records.Damaged:
            return True

    def free_path(self, case: Case, attempt: int, round_: int) -> str:
        """For a new try of a sample of a case that was read. It follows all earlier ones."""
        retry = self._last_try[case.folder].get((attempt, round_), -1) + 1
        path = layout.record_path(case.folder, attempt, round_, retry)
        while self._is_stale(layout.waiting_path(path), case):  # from an interrupted run
            retry += 1
            path = layout.record_path(case.folder, attempt, round_, retry)
        return path

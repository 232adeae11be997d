"""Whether a stored record still stands for its case, or must be taken again."""

from __future__ import annotations

import os

from onnxbench.contracts.case import Case
from onnxbench.contracts.files import LoadedFile
from onnxbench.contracts.record import Record
from onnxbench.measure import host
from onnxbench.sampling.shelf import Stored
from onnxbench.store import loaded
from onnxbench.store.memo import Memo

_WORTH_RETRYING = {"crashed", "timed_out", "unavailable"}


def _was_the_machine_s_fault(record: Record, case: Case) -> bool:
    """Whether it was ended from outside, or at a limit that has since been raised."""
    if not (cut := record.get("cut_short")):
        return False
    limits = {"time": case["timeout_s"], "memory": case["memory_limit_mib"]}
    now, then = limits.get(cut["by"]), cut["limit"]
    return now is None or then is None or now > then


class Reuse:
    def __init__(self, memo: Memo, retry_failed: bool) -> None:
        self.memo, self.retry_failed = memo, retry_failed
        self._digests: dict[tuple[str | None, ...], str | None] = {}

    def _digest_now(self, file: LoadedFile, search: list[str]) -> str | None:
        if (key := (file["path"], file["relative"], *search)) not in self._digests:
            found = loaded.locate(file["path"], file["relative"], search)
            is_there = os.path.isfile(found) and os.access(found, os.R_OK)
            self._digests[key] = self.memo.loaded_file(found) if is_there else None
        return self._digests[key]

    def holds(self, stored: Stored, case: Case) -> bool:
        """Whether a worker would load the same files now, and would not get further."""
        record = stored.record
        is_from_here = record["host"]["node"] == host.node()
        return not _was_the_machine_s_fault(record, case) and all(
            self._digest_now(file, case["reach"]["search"]) == file["digest"]
            for file in record.get("loaded", ())
            if is_from_here or not loaded.is_each_node_s_own(file["path"])
        )

    def is_due_again(self, stored: Stored, case: Case) -> bool:
        """Whether it is a failure that is worth another try."""
        if self.retry_failed and stored.statuses & _WORTH_RETRYING:
            return True
        has_changed = stored.record["environment"] != case["identity"]["environment"]
        return has_changed and "unavailable" in stored.statuses

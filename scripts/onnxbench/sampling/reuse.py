"""Whether a stored record still stands for its case, or must be taken again."""

from __future__ import annotations

from onnxbench.contracts.case import Case
from onnxbench.contracts.record import Record
from onnxbench.measure import host
from onnxbench.sampling.shelf import Stored
from onnxbench.store.evidence import Evidence
from onnxbench.store.memo import Memo

_WORTH_RETRYING = {"crashed", "timed_out", "unavailable"}


def _was_the_machine_s_fault(record: Record, case: Case) -> bool:
    """Say whether a sample was ended from outside, or at a limit that has since been raised."""
    if not (cut := record.get("cut_short")):
        return False
    limits = {"time": case["timeout_s"], "memory": case["memory_limit_mib"]}
    now, then = limits.get(cut["by"]), cut["limit"]
    return now is None or then is None or now > then


class Reuse:
    def __init__(self, memo: Memo, retry_failed: bool) -> None:
        self.evidence, self.retry_failed = Evidence(memo), retry_failed

    def holds(self, stored: Stored, case: Case) -> bool:
        """Say whether a record still counts.

        Its worker and its reference's worker must read the same now, and get no further.
        """
        record, of_steps = stored.record, stored.record.get("reference_reads", {})
        is_from_here = record["host"]["node"] == host.node()
        return (
            not _was_the_machine_s_fault(record, case)
            and self.evidence.holds(record, case["reach"], is_from_here)
            and self.evidence.of_steps(of_steps, case["step_reaches"], is_from_here)
        )

    def is_due_again(self, stored: Stored, case: Case) -> bool:
        """Say whether a record is a failure that is worth another try."""
        if self.retry_failed and stored.statuses & _WORTH_RETRYING:
            return True
        has_changed = stored.record["environment"] != case["identity"]["environment"]
        return has_changed and "unavailable" in stored.statuses

"""Take the rounds that a ledger asks for, within one job.

The records are no outputs of that job, so cancelling it loses none.
"""

from __future__ import annotations

import time
from collections.abc import Sequence

from onnxbench.analysis import wording
from onnxbench.measure import launcher
from onnxbench.measure.parents import Parents
from onnxbench.process.progress import Progress
from onnxbench.sampling.policies import UntilSettled
from onnxbench.sampling.stage import Stage


def _spent_s(stage: Stage, run_id: str) -> float:
    """Return how long this run's earlier jobs took over the stage."""
    found = (stored.record for own in stage.found.values() for stored in own.values())
    spans: dict[str, list[float]] = {}
    for record in (record for record in found if record["run_id"] == run_id):
        spans.setdefault(record["job"], []).extend((record["started_at"], record["ended_at"]))
    return sum(max(span) - min(span) for span in spans.values())


def _take_a_round(stages: Sequence[Stage], job: str, started: float) -> bool:
    """Take the next round of each stage. Return False if the time budget ran out first."""
    with Parents() as parents:
        for stage in stages:
            is_sure = stage.standing().next_round < stage.policy.sure_rounds
            if not is_sure and time.monotonic() - started > stage.policy.budget_s:
                return False
            for slots in stage.next_round():
                launcher.take(slots, job, parents)
                stage.note_taken(slots)
    return True


def finish(stages: Sequence[Stage], run_id: str, job: str) -> None:
    """Take one round of each open stage in turn, so that they share the time budget."""
    auto = [stage for stage in stages if isinstance(stage.policy, UntilSettled)]
    started = time.monotonic() - sum(_spent_s(stage, run_id) for stage in auto)
    still_open = [stage for stage in stages if not stage.standing().is_final]
    with Progress() as progress:
        while still_open:
            if not _take_a_round(still_open, job, started):
                progress.say("The time budget is spent. Run the same command to continue.")
                return
            still_open = [stage for stage in still_open if not stage.standing().is_final]
            left = wording.count(len(still_open), "comparison")
            progress.show(len(stages) - len(still_open), len(stages), f"{left} still open")

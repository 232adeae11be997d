"""Tell from the records whether two rivals ran next to each other, round by round."""

from __future__ import annotations

import bisect
import json
from typing import NamedTuple

from onnxbench.contracts.record import Record


class Moment(NamedTuple):
    """When and where a sample was taken."""

    started_at: float
    run_id: str
    node: str
    hardware: str
    case: str = ""
    """The fingerprint of its case, which tells apart two samples that started together."""

    @classmethod
    def of(cls, record: Record) -> Moment:
        host = record["host"]
        hardware = json.dumps(host["hardware"], sort_keys=True)
        return cls(
            record["started_at"], record["run_id"], host["node"], hardware, record["fingerprint"]
        )


def apart(first: dict[int, Moment], second: dict[int, Moment]) -> bool:
    """Say whether two rivals were not interleaved, given each one's moments by round.

    A round is split if its two samples come from different runs or nodes, or if another sample of
    either rival lies between them. An interruption splits one, so one may be, or one in six.
    """
    moments, rounds = [*first.values(), *second.values()], first.keys() & second.keys()
    if not rounds or len({moment.hardware for moment in moments}) > 1:
        return True
    times, split = sorted(moment.started_at for moment in moments), 0
    for round_ in rounds:
        early, late = sorted((first[round_], second[round_]))
        between = bisect.bisect_left(times, late[0]) - bisect.bisect_right(times, early[0])
        split += between > 0 or (early.run_id, early.node) != (late.run_id, late.node)
    return split > max(len(rounds) // 6, len(rounds) > 2)

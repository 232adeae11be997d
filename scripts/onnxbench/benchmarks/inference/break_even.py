"""After how many calls a runtime that starts later, but runs faster, has caught up."""

from __future__ import annotations

import math
from collections.abc import Iterator

from onnxbench.analysis import comparing, wording
from onnxbench.analysis.answers import name_among, rivals_in
from onnxbench.analysis.findings import Finding
from onnxbench.analysis.rows import Comparisons, Row
from onnxbench.analysis.wording import number
from onnxbench.runs.series import Series

QUESTION = "When does a slower start pay off?"


def _start_up(steady: Series) -> Series:
    """Import, session and first call in the very processes, and settings, of the steady state."""
    starts_ms = []
    for record in steady.records:
        metrics = record["metrics"]
        first_ns = metrics.get("prefill_rate", metrics["latency"])["first_call_ns"]
        starts_ms.append((sum(record["start_up"].values()) + first_ns) / 1e6)
    return steady.with_values(starts_ms)


def _payoff(quick: Row, slow: Row, rivals: list[Row], unit: str) -> str:
    """`quick` has the lower latency."""
    starts = _start_up(slow), _start_up(quick)
    first, second = name_among(quick, rivals), name_among(slow, rivals)
    runs, begins = comparing.compare(slow, quick).verdict, comparing.compare(*starts).verdict
    extra_ms, gain_ms = starts[1].median - starts[0].median, slow.median - quick.median
    if runs != "better" or gain_ms <= 0:
        return f"no figure, as neither {first} nor {second} is shown to run faster."
    if begins == "worse" and extra_ms > 0:
        return (
            f"{first} starts {number(extra_ms)} ms later than {second} but saves {number(gain_ms)} "
            f"ms each time, which pays off after about "
            f"{wording.count(math.ceil(extra_ms / gain_ms), unit)}."
        )
    start = "starts sooner too" if begins == "better" else "is not shown to start later"
    return f"nothing to trade: {first} runs faster than {second}, and {start}."


def findings(comparisons: Comparisons) -> Iterator[Finding]:
    for among in comparisons:
        rivals = rivals_in(among, "latency", "runtime")
        rivals = [s for s in rivals if all(record["status"] == "ok" for record in s.records)]
        ordered = sorted(rivals, key=lambda series: series.median)
        best = {series.implementation: series for series in reversed(ordered)}
        unit = "token" if any(series.metric == "decode_rate" for series in among) else "request"
        for other in best.values():
            if other is not ordered[0] and comparing.are_alike(other, ordered[0]):
                said = _payoff(ordered[0], other, rivals, unit)
                yield Finding(QUESTION, f"{other.subject.title}: {said}", [ordered[0], other])

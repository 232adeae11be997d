"""An operator's latency, and its speed-up over the baseline, against its size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from onnxbench.analysis.rows import Row
from onnxbench.report import cells, style
from onnxbench.report.lines import Spot, judged_spot, legend, line, log_scale


def against_size(
    part: Any, rows: list[Row], colours: Mapping[str, str], thresholds: Mapping[str, int]
) -> None:
    """`thresholds` has the size from which each float32 operator goes parallel."""
    rows, subject = [row for row in rows if row.metric == "latency"], rows[0].subject
    threshold = None if subject.variant else thresholds.get(subject.workload)
    time, speed = part.subplots(1, 2)
    lines, entries = defaultdict(list), {}
    for row in rows:
        lines[cells.who(row)].append(row)
    fewest = {
        name: min(r.threads for r in rows if r.implementation == name)
        for name in {r.implementation for r in rows}
    }
    for name, own in lines.items():
        colour = colours[own[0].implementation]
        dash = ("-", "o") if own[0].threads == fewest[own[0].implementation] else ("--", "s")
        entries[name] = colour, dash
        line(time, [judged_spot(row.subject.elements or 0, row) for row in own], colour, dash)
        gains: list[Spot] = []
        for row in own:
            if row.ratio and not row.is_baseline:
                gain, low, high = (
                    1 / (each or row.ratio) for each in (None, row.ratio_high, row.ratio_low)
                )
                reach = max(gain - low, 0), max(high - gain, 0)
                gains.append(
                    judged_spot(row.subject.elements or 0, row)._replace(y=gain, reach=reach)
                )
        if gains:
            line(speed, gains, colour, dash)
    baseline = next((row.baseline_name for row in rows if row.baseline_name), "a baseline")
    speed.axhline(1, color=colours.get(baseline, "black"), lw=1)
    time.set(ylabel="microseconds (lower is better)")
    time.set_title("Latency of one call", loc="left")
    speed.set(ylabel="times as fast (higher is better)")
    speed.set_title(
        f"Speed-up over {style.shortened(baseline)}, at the nearest thread count", loc="left"
    )
    for axes in (time, speed):
        if threshold:
            axes.axvline(threshold, color="#555555", ls=":", lw=1)
        dotted = f" (dotted: onnx-light-cpu is parallel from {threshold:,})" if threshold else ""
        axes.set_xlabel(f"values{dotted or ' in the input'}")
        log_scale(axes.xaxis)
        log_scale(axes.yaxis, fine=True)
        axes.grid()
    legend(speed, entries)

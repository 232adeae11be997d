"""The request rate, the median latency and p95, against concurrency."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

from onnxbench.contracts.summary import Row
from onnxbench.report import cells, style
from onnxbench.report.lines import NOTE as VERDICTS
from onnxbench.report.lines import legend, line, log_scale

NOTE = (
    f"{VERDICTS} A red cross: the arrival rate was not sustained. A grey ring: the Python clients "
    "were the limit, or there were too few requests for a p95."
)
_PANELS = {
    "request_rate": "requests/s, higher is better",
    "latency": "ms, lower is better",
    "latency_p95": "ms, lower is better",
}
_DASHES = (("-", "o"), ("--", "s"), ("-.", "^"), (":", "D"))


def _mark(axes: Any, row: Row) -> None:
    spot = row["more"]["concurrency"], row["median"]
    if "unsustained" in row["flags"]:
        axes.scatter(*spot, 90, "#cc0000", marker="x", zorder=4)
    elif {"client_bound", "few_calls"} & set(row["flags"]):
        axes.scatter(*spot, 130, "none", edgecolors="#777777", zorder=4)


def _limit(axes: Any, value: float, words: str) -> None:
    axes.axhline(value, color="#555555", ls=":", lw=1.2)
    axes.set_title(f"dotted: {words}", loc="right", size=8, color="#555555")


def against_concurrency(
    part: Any, rows: list[Row], colours: Mapping[str, str], budget_ms: float | None
) -> None:
    panels = dict(zip(_PANELS, part.subplots(1, len(_PANELS)), strict=True))
    dashes = dict(zip(sorted({r["threads"] for r in rows}), itertools.cycle(_DASHES), strict=False))
    looks = {cells.who(r): (colours[r["implementation"]], dashes[r["threads"]]) for r in rows}
    counts = sorted({row["more"]["concurrency"] for row in rows})
    if budget_ms:
        _limit(panels["latency_p95"], budget_ms, f"the budget, {budget_ms:,.12g} ms")
    if offered := rows[0]["more"]["arrival_rate"]:
        _limit(panels["request_rate"], offered, "the arrival rate")
    panels["latency_p95"].sharey(panels["latency"])
    for metric, axes in panels.items():
        own = [row for row in rows if row["metric"] == metric]
        for name, look in looks.items():
            mine = [row for row in own if cells.who(row) == name]
            if points := [(r["more"]["concurrency"], r["median"], style.reach(r), r) for r in mine]:
                line(axes, points, *look)
        for row in own:
            _mark(axes, row)
        axes.set_title(metric, loc="left")
        axes.set(xlabel="concurrency", ylabel=_PANELS[metric])
        log_scale(axes.xaxis)
        axes.set_xticks(counts[:: len(counts) // 10 + 1])
        axes.set_xticks([], minor=True)
        axes.set_xlim(counts[0] / 1.2, counts[-1] * 1.2)
        axes.grid()
    log_scale(panels["latency"].yaxis, fine=True)
    panels["request_rate"].set_ylim(0, panels["request_rate"].get_ylim()[1] * 1.05)
    legend(panels["latency_p95"], looks)

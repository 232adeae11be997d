"""Rate and latency against concurrency, and every choice against the latency budget."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from onnxbench.analysis import eligibility, titles, wording
from onnxbench.analysis.rows import Results, Row
from onnxbench.benchmarks.throughput import recommendation
from onnxbench.records import CONTROL
from onnxbench.report import cells, figures, style
from onnxbench.report.lines import DASHES, judged_spot, legend, line, log_scale
from onnxbench.report.lines import NOTE as VERDICTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKS = (
    "A red cross means that the arrival rate was not sustained. A grey ring means that the Python "
    "clients were the limit, or that there were too few requests for a 95th percentile."
)
NOTE = f"{VERDICTS} {_MARKS}"
_MOST_TITLES = 4
_MARKERS = "os^DvP*Xph"
_PANELS = {
    "request_rate": "requests/s (higher is better)",
    "latency": "ms (lower is better)",
    "latency_p95": "ms (lower is better)",
}


def _mark(axes: Any, row: Row, spot: tuple[float, float]) -> None:
    if "unsustained" in row.flags:
        axes.scatter(*spot, 90, "#cc0000", marker="x", zorder=4)
    elif {"client_bound", "few_calls"} & set(row.flags):
        axes.scatter(*spot, 130, "none", edgecolors="#777777", zorder=4)


def _limit(axes: Any, value: float, words: str) -> None:
    axes.axhline(value, color="#555555", ls=":", lw=1.2)
    place = axes.get_yaxis_transform()
    axes.text(0.02, value, f"{words}\n", transform=place, va="center", size=9, color="#555555")


def against_concurrency(
    part: Any, rows: list[Row], colours: Mapping[str, str], budget_ms: float | None
) -> None:
    panels = dict(zip(_PANELS, part.subplots(1, len(_PANELS)), strict=True))
    dashes = dict(zip(sorted({r.threads for r in rows}), itertools.cycle(DASHES), strict=False))
    looks = {cells.who(r): (colours[r.implementation], dashes[r.threads]) for r in rows}
    counts = sorted({row.more["concurrency"] for row in rows})
    if budget_ms:
        _limit(panels["latency_p95"], budget_ms, f"the budget, {budget_ms:,.12g} ms")
    if offered := rows[0].more["arrival_rate"]:
        _limit(panels["request_rate"], offered, "the arrival rate")
    panels["latency_p95"].sharey(panels["latency"])
    for metric, axes in panels.items():
        own = [row for row in rows if row.metric == metric]
        for name, look in looks.items():
            mine = [row for row in own if cells.who(row) == name]
            if points := [judged_spot(row.more["concurrency"], row) for row in mine]:
                line(axes, points, *look)
        for row in own:
            _mark(axes, row, (row.more["concurrency"], row.median))
        axes.set_title(wording.capital(titles.metric(rows[0].plan.name, metric)), loc="left")
        axes.set(xlabel="clients at once", ylabel=_PANELS[metric])
        log_scale(axes.xaxis)
        axes.set_xticks(counts[:: len(counts) // 10 + 1])
        axes.set_xticks([], minor=True)
        axes.set_xlim(counts[0] / 1.2, counts[-1] * 1.2)
        axes.grid()
    log_scale(panels["latency"].yaxis, fine=True)
    panels["request_rate"].set_ylim(0, panels["request_rate"].get_ylim()[1] * 1.05)
    legend(panels["latency_p95"], looks)


def _draw_choices(axes: Any, pairs: list[tuple[Row, Row]], colours: Mapping[str, str]) -> None:
    """Each pair is a case's rate and its p95. A line joins the concurrencies of one choice."""
    lines: dict[tuple[str, str, str, int, float], list[tuple[Row, Row]]] = {}
    for rate, tail in sorted(pairs, key=lambda pair: pair[0].more["concurrency"]):
        model = dataclasses.replace(rate.subject, variant="").title
        who = (model, cells.who(rate), rate.implementation, rate.threads)
        lines.setdefault((*who, rate.more["arrival_rate"]), []).append((rate, tail))
    models, counts = dict.fromkeys(key[0] for key in lines), {key[3] for key in lines}
    markers = dict(zip(models, itertools.cycle(_MARKERS), strict=False))
    dashes = dict(zip(sorted(counts), itertools.cycle(DASHES), strict=False))
    entries = {model: ("#555555", ("", marker)) for model, marker in markers.items()}
    for (model, name, implementation, threads, _), own in lines.items():
        colour, dash = colours[implementation], dashes[threads][0]
        entries[name] = colour, (dash, "")
        spots = [
            (
                tail.more.get("slowest_ms", tail.median),
                rate.more.get("items_per_s", rate.median),
            )
            for rate, tail in own
        ]
        axes.plot(*zip(*spots, strict=True), color=colour, ls=dash, marker=markers[model], lw=1.2)
        for spot, (_, tail) in zip(spots, own, strict=True):
            count = str(tail.more["concurrency"])
            axes.annotate(count, spot, (6, 5), textcoords="offset points", size=8, color=colour)
            _mark(axes, tail, spot)
    legend(axes, entries)


def _fitting(field: recommendation.Field, budget_ms: float) -> str:
    """Count the choices that fit. One that left the budget when measured again does not count."""
    if field.no_promise:
        return f"{field.title}: these samples cannot tell what fits the budget"
    fitting = [each for each in field.inside(budget_ms) if (each.fresh or each).fits(budget_ms)]
    choices = wording.count(len(field.rivals), "choice")
    return f"{field.title}: {len(fitting)} of {choices} stayed within {budget_ms:,.12g} ms"


def against_latency(budget_ms: float, results: Results) -> Figure:
    limits = eligibility.ErrorLimits.of(results.run.manifest["config"])
    rows = [r for r in results.rows if r.implementation != CONTROL]
    eligible = [row for row in rows if not eligibility.objection(row, limits)]
    rates, tails = (
        {(r.subject, cells.who(r)): r for r in eligible if r.metric == m}
        for m in ("request_rate", "latency_p95")
    )
    pairs = [(rate, tails[key]) for key, rate in rates.items() if key in tails]
    note = (
        "Points are medians of the first samples, and their numbers count the clients. A choice "
        "fits the budget only if its worst sample does, and the report recommends one only after "
        f"measuring it again. {_MARKS}"
    )
    figure, (part,) = style.framed(
        [_fitting(field, budget_ms) for field in recommendation.fields(results)][:_MOST_TITLES],
        [5.0],
        [note, *figures.sources(results.run, rows)],
        figures.about(results.plan, f"What serves the most within {budget_ms:,.12g} ms?"),
    )
    axes = part.subplots()
    if not pairs:
        style.nothing(axes)
        return figure
    _draw_choices(axes, pairs, style.colours(results.run))
    axes.axvline(budget_ms, color="#555555", ls=":", lw=1.2)
    log_scale(axes.xaxis, fine=True)
    left, right = axes.get_xlim()
    axes.axvspan(budget_ms, right, color="#f2f2f2", zorder=0)
    unit = "items" if any(rate.more["batch"] for rate, _ in pairs) else "requests"
    axes.set(xlim=(left, right), ylim=(0, axes.get_ylim()[1] * 1.05))
    held = "95th percentile latency in ms, or the slowest of too few requests (shaded: over budget)"
    axes.set(xlabel=held, ylabel=f"{unit}/s (higher is better)")
    axes.grid()
    return figure

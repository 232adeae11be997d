"""Say in words where the time goes, and how far the profile can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import wording
from onnxbench.analysis.intervals import MIN_ROUNDS
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.profile import regions
from onnxbench.benchmarks.profile.regions import Estimate, LineUp, Region, Rival

MAX_SLOWDOWN = 1.25
MAX_UNPLACED = 0.2
_ONE_SHAPE_FROM = 2 / 3
_MOST_TYPES = 5
_REST = "everything else"
Split = dict[str, dict[Rival, float]]


def doubts(comparison: LineUp, rival: Rival) -> list[str]:
    """Return why a rival's profile may not show where its ordinary call spends its time."""
    unplaced = regions.share(comparison.regions[-1].ms[rival], rival)
    return [
        *["the profiler slowed the call too much"] * (rival.slowdown > MAX_SLOWDOWN),
        *["the profiled call was much faster than the plain one"]
        * (rival.slowdown < 1 / MAX_SLOWDOWN),
        *["too much of the call could not be placed"] * (unplaced > MAX_UNPLACED),
    ]


def who(comparison: LineUp, rival: Rival) -> str:
    if len({each.threads for each in comparison.rivals}) == 1:
        return rival.implementation
    return f"{rival.implementation} on {wording.count(rival.threads, 'thread')}"


def _name(some: Sequence[Region]) -> str:
    """Return words such as `12 MatMul and Add regions of shape 128 x 384 x 1536`."""
    shapes = {region.shape for region in some}
    name = wording.count(len(some), f"{wording.listing(some[0].operators, 5)} region")
    if len(shapes) > 1:
        return f"{name} of {len(shapes)} shapes"
    return f"{name} of shape {some[0].shape}" if some[0].shape else name


def _amount(estimate: Estimate, label: str = "") -> str:
    """Return a time with its interval, such as `2.00 ms (1.90 to 2.10 ms)`."""
    if estimate.low is None:
        return f"{number(estimate.value)} ms"
    bounds = wording.interval(estimate.low, estimate.high)
    return f"{number(estimate.value)} ms ({label}{bounds} ms)"


def _cause(comparison: LineUp, rival: Rival) -> str:
    """Name the operator type in which the slower one loses most, and one shape if that holds it."""
    if not (losses := comparison.losses(rival)):
        return ""
    opening, closing = "It loses the most in", ""
    if comparison.confirmed_instead(rival):
        (noisy, some), *losses = losses
        opening = "Its largest confirmed loss is in"
        closing = f"The gap in {some[0].operator_type}, {_amount(noisy)}, may be noise. "
    (first, some), *others = losses
    text = f"{opening} {some[0].operator_type}: {_amount(first)}"
    by_shape = regions.grouped(some, lambda region: (region.operators, region.shape))
    part = max(by_shape, key=lambda alike: comparison.loss(alike, rival).value)
    if len(by_shape) == 1:
        text += f", in {_name(some)}"
    elif comparison.loss(part, rival).value >= _ONE_SHAPE_FROM * first.value:
        text += f", mostly in {_name(part)}"
    text += ", which may be noise. " if first.could_be_zero else ". "
    more = [
        f"{some[0].operator_type}, with {_amount(gap)}"
        for gap, some in others[: 1 if closing else 2]
    ]
    return text + (f"Next is {', and then '.join(more)}. " if more else "") + closing


def _warning(comparison: LineUp) -> str:
    doubted = [
        f"for {who(comparison, rival)}, {wording.listing(reasons)}"
        for rival in comparison.rivals
        if (reasons := doubts(comparison, rival))
    ]
    return f"Do not trust this split: {'; '.join(doubted)}. " if doubted else ""


def _why(comparison: LineUp, rival: Rival) -> str:
    direction, baseline = comparison.direction(rival), comparison.baselines[rival]
    slower, faster = (rival, baseline)[::direction]
    total = comparison.total_gap(rival).turned(direction)
    slow, fast = who(comparison, slower), who(comparison, faster)
    calls = " against ".join(number(regions.level(r.plain_ms).value) for r in (slower, faster))
    perhaps = "perhaps " if total.could_be_zero else ""
    longer = _amount(total, "95% confidence interval: ")
    text = f"{slow} {perhaps}takes {longer} longer than {fast}, at {calls} ms a call. "
    text += _cause(comparison, rival)
    profiled = direction * comparison.gap(comparison.regions, rival).value
    if not total.could_be_zero and not total.value / 2 <= profiled <= total.value * 2:
        text += f"With the profilers on, the whole gap was {number(profiled)} ms. "
    if rival in comparison.apart:
        text += "They were measured at different times, so add --together to rule out drift. "
    elif total.low is None:
        samples = wording.count(len(rival.tables), "sample")
        text += f"That is from {samples}; add --samples {MIN_ROUNDS} for confidence intervals. "
    elif total.could_be_zero:
        text += "The gap may be noise; raise --samples to tell. "
    return text


def _split(comparison: LineUp) -> Split:
    """Return the median time of each operator type, the largest first, and last the rest."""

    def medians(some: Sequence[Region]) -> dict[Rival, float]:
        return {r: regions.level(regions.summed(some, r)).value for r in comparison.rivals}

    def largest_share(some: Sequence[Region]) -> float:
        return max(regions.share(regions.summed(some, r), r) for r in comparison.rivals)

    ordered = sorted(comparison.types(), key=largest_share, reverse=True)
    rest = [*(region for some in ordered[_MOST_TYPES:] for region in some), comparison.regions[-1]]
    named = {some[0].operator_type: medians(some) for some in ordered[:_MOST_TYPES]}
    return named | {_REST: medians(rest)}


def _share(split: Split, name: str, rival: Rival) -> str:
    """Shares are of the table's own total, so that they follow from the printed times."""
    return f"{split[name][rival] / (_total(split, rival) or 1):.0%}"


def _total(split: Split, rival: Rival) -> float:
    return sum(times[rival] for times in split.values())


def _where(comparison: LineUp) -> str:
    """Name the operator type that takes the most time in each rival."""
    split = _split(comparison)
    parts: dict[str, list[str]] = {}
    for rival in comparison.rivals:
        if own := {name: times[rival] for name, times in split.items() if name != _REST}:
            name = max(own, key=own.__getitem__)
            said = f"{_share(split, name, rival)} in {who(comparison, rival)}"
            parts.setdefault(name, []).append(said)
    return "".join(
        f"{name} takes the most time: {wording.listing(shares)}. " for name, shares in parts.items()
    )


def by_type(comparison: LineUp) -> list[list[str]]:
    """Return a table of the operator types that take the most time, with its header first."""
    split, rivals = _split(comparison), comparison.rivals
    table = [["Operator type", *(who(comparison, rival) for rival in rivals)]]
    for name, times in split.items():
        table.append([name, *(f"{number(times[r])} ms ({_share(split, name, r)})" for r in rivals)])
    totals = (f"{number(_total(split, rival))} ms" for rival in rivals)
    calls = (f"{number(regions.level(rival.plain_ms).value)} ms" for rival in rivals)
    return [*table, ["total, with the profiler on", *totals], ["a call without it", *calls]]


def explanations(comparison: LineUp) -> Iterator[str]:
    """Say which operator type takes the most time, and then where each gap comes from."""
    gaps = "".join(_why(comparison, rival) for rival in comparison.baselines)
    said = _where(comparison) + gaps + _warning(comparison)
    yield f"{comparison.subject.title}: {said or 'no time could be placed in the graph.'}".strip()


def reliability(comparison: LineUp) -> Iterator[str]:
    prefix = comparison.subject.title
    for rival in comparison.rivals:
        rest = comparison.regions[-1].ms[rival]
        text = (
            f"{prefix}, {who(comparison, rival)}: the profiled call took {rival.slowdown:.2f}x the "
            f"plain one, and {regions.share(rest, rival):.1%} of it "
            f"({number(regions.level(rest).value)} ms) could not be placed."
        )
        reasons = doubts(comparison, rival)
        yield f"{text} Do not trust this profile: {wording.listing(reasons)}." if reasons else text

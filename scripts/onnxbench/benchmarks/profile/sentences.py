"""Say in words where the time goes, and how far the profile can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from onnxbench.analysis import wording
from onnxbench.analysis.intervals import MIN_ROUNDS
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.profile import regions
from onnxbench.benchmarks.profile.regions import Estimate, LineUp, Region, Rival

MAX_SLOWDOWN = 1.25
MAX_UNPLACED = 0.2
_ONE_SHAPE_FROM = 2 / 3
_WORTH_NAMING = 0.1
_MOST_TYPES = 5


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


def _turned(estimate: Estimate, direction: int) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return Estimate(direction * estimate.value, None, None)
    low, high = sorted((direction * estimate.low, direction * estimate.high))
    return Estimate(direction * estimate.value, low, high)


def _amount(estimate: Estimate, label: str = "") -> str:
    """Return a time with its interval, such as `2.00 ms (1.90 to 2.10 ms)`."""
    if estimate.low is None:
        return f"{number(estimate.value)} ms"
    bounds = wording.interval(estimate.low, estimate.high)
    return f"{number(estimate.value)} ms ({label}{bounds} ms)"


def _types(comparison: LineUp) -> list[list[Region]]:
    return regions.grouped(comparison.regions[:-1], lambda region: region.operator_type)


def _share(some: Sequence[Region], rival: Rival) -> float:
    return regions.share(regions.summed(some, rival), rival)


def _loss(comparison: LineUp, rival: Rival, some: Sequence[Region]) -> Estimate:
    """Return how much the slower of a rival and its baseline loses in these regions."""
    return _turned(comparison.gap(some, rival), comparison.direction(rival))


def _cause(comparison: LineUp, rival: Rival) -> str:
    """Name the operator type in which the slower one loses most, and one shape if that holds it."""
    losses = [(_loss(comparison, rival, some), some) for some in _types(comparison)]
    losses = sorted((each for each in losses if each[0].value > 0), key=lambda e: -e[0].value)
    if not losses:
        return ""
    (first, some), *others = losses
    text = f"It loses the most in {some[0].operator_type}: {_amount(first)}"
    by_shape = regions.grouped(some, lambda region: (region.operators, region.shape))
    part = max(by_shape, key=lambda alike: _loss(comparison, rival, alike).value)
    if len(by_shape) == 1:
        text += f", in {_name(some)}"
    elif _loss(comparison, rival, part).value >= _ONE_SHAPE_FROM * first.value:
        text += f", mostly in {_name(part)}"
    text += ", which may be noise. " if first.could_be_zero else ". "
    more = [
        f"{some[0].operator_type}, with {_amount(gap)}"
        for gap, some in others[:2]
        if gap.value >= _WORTH_NAMING * first.value and not gap.could_be_zero
    ]
    return text + (f"Next is {', and then '.join(more)}. " if more else "")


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
    total = _turned(comparison.total_gap(rival), direction)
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


def _largest_first(comparison: LineUp) -> list[list[Region]]:
    return sorted(_types(comparison), key=lambda s: -max(_share(s, r) for r in comparison.rivals))


def _where(comparison: LineUp) -> str:
    """Name the operator type that takes the most time in each rival."""
    parts: dict[str, list[str]] = {}
    for rival in comparison.rivals:
        if some := max(_types(comparison), key=partial(_share, rival=rival), default=None):
            call = number(regions.level(rival.plain_ms).value)
            said = f"{_share(some, rival):.0%} of {who(comparison, rival)}'s {call} ms"
            parts.setdefault(some[0].operator_type, []).append(said)
    return "".join(
        f"{name} takes the most time: {wording.listing(shares)}. " for name, shares in parts.items()
    )


def by_type(comparison: LineUp) -> list[list[str]]:
    """Return a table of the operator types that take the most time, with its header first."""
    ordered = _largest_first(comparison)
    parts = {some[0].operator_type: some for some in ordered[:_MOST_TYPES]}
    parts["everything else"] = [
        *(region for some in ordered[_MOST_TYPES:] for region in some),
        comparison.regions[-1],
    ]
    table = [["Operator type", *(who(comparison, rival) for rival in comparison.rivals)]]
    for name, some in parts.items():
        times = [(regions.level(regions.summed(some, r)).value, r) for r in comparison.rivals]
        table.append([name, *(f"{number(ms)} ms ({_share(some, r):.0%})" for ms, r in times)])
    return table


def explanations(comparison: LineUp) -> Iterator[str]:
    """Lead with the cause of a clear gap, or else with the type that takes the most time."""
    gaps = "".join(_why(comparison, rival) for rival in comparison.baselines)
    is_clear = any(not comparison.total_gap(rival).could_be_zero for rival in comparison.baselines)
    said = gaps + _where(comparison) if is_clear else _where(comparison) + gaps
    said += _warning(comparison)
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

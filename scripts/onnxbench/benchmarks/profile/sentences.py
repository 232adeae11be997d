"""Say in words where the time goes, and how far the profile can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxbench.analysis import wording
from onnxbench.analysis.wording import number
from onnxbench.benchmarks.profile import regions
from onnxbench.benchmarks.profile.regions import Estimate, LineUp, Region, Rival

MAX_SLOWDOWN = 1.25
MAX_UNPLACED = 0.2
_ONE_SHAPE_FROM = 2 / 3
_WORTH_NAMING = 0.1


def doubts(comparison: LineUp, rival: Rival) -> list[str]:
    """Why a rival's profile may not show where its ordinary call spends its time."""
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
    """Such as `12 MatMul and Add regions of shape 128 x 384 x 1536`."""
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


def _interval(estimate: Estimate) -> str:
    if estimate.low is None:
        return ""
    doubt = ", so perhaps none" * estimate.could_be_zero
    return f" ({wording.interval(estimate.low, estimate.high)} ms{doubt})"


def causes(comparison: LineUp, rival: Rival) -> list[tuple[Estimate, list[Region]]]:
    """Regions of the same operators, by how much the slower of the two loses in them.

    Where one shape holds most of that, its regions stand alone.
    """

    def loss(some: list[Region]) -> tuple[Estimate, list[Region]]:
        return _turned(comparison.gap(some, rival), comparison.direction(rival)), some

    found = []
    for alike in regions.grouped(comparison.regions[:-1], lambda region: region.operators):
        whole = loss(alike)
        by_shape = map(loss, regions.grouped(alike, lambda region: region.shape))
        part = max(by_shape, key=lambda cause: cause[0].value)
        found.append(part if part[0].value >= _ONE_SHAPE_FROM * whole[0].value else whole)
    return sorted((c for c in found if c[0].value > 0), key=lambda cause: -cause[0].value)


def _warning(comparison: LineUp, rivals: Sequence[Rival]) -> str:
    doubted = [
        f"for {who(comparison, rival)}, {wording.listing(reasons)}"
        for rival in rivals
        if (reasons := doubts(comparison, rival))
    ]
    return f". Do not trust this split: {'; '.join(doubted)}" if doubted else ""


def _why(comparison: LineUp, rival: Rival) -> str:
    direction, baseline = comparison.direction(rival), comparison.baselines[rival]
    slower, faster = (rival, baseline)[::direction]
    total = _turned(comparison.total_gap(rival), direction)
    slow, fast = who(comparison, slower), who(comparison, faster)
    calls = " against ".join(number(regions.level(r.plain_ms).value) for r in (slower, faster))
    if total.could_be_zero:
        text = f"{slow} and {fast} do not clearly differ, at {calls} ms"
    else:
        text = f"{slow} takes {number(total.value)} ms longer than {fast}"
        text += f"{_interval(total)}, at {calls} ms"
    if found := causes(comparison, rival):
        (first, some), *others = found
        if total.could_be_zero or first.value > total.value:
            text += f"; {slow} loses most, {number(first.value)} ms, in {_name(some)}"
        else:
            text += f"; {number(first.value)} ms of that is in {_name(some)}"
        text += _interval(first)
        more = [
            f"{number(gap.value)} ms in {_name(some)}"
            for gap, some in others[:2]
            if gap.value >= _WORTH_NAMING * first.value and not gap.could_be_zero
        ]
        text += f". Next: {'; '.join(more)}" if more else ""
    profiled = direction * comparison.gap(comparison.regions, rival).value
    if not total.could_be_zero and not total.value / 2 <= profiled <= total.value * 2:
        text += f". With the profilers on, the whole gap was {number(profiled)} ms"
    if rival in comparison.apart:
        text += ". They were not measured in turn, so the machine's drift is in these figures"
    elif total.low is None:
        text += (
            f". That is from {wording.count(len(rival.tables), 'sample')}, too few for intervals"
        )
    return text + _warning(comparison, [slower, faster])


def _where(comparison: LineUp, rival: Rival) -> str:
    """For a rival that has nobody to be compared with."""
    text = f"{who(comparison, rival)} takes {number(regions.level(rival.plain_ms).value)} ms"
    kinds = regions.grouped(comparison.regions[:-1], lambda r: (r.operators, r.shape))
    shares = [(regions.share(regions.summed(some, rival), rival), some) for some in kinds]
    shares.sort(key=lambda entry: -entry[0])
    parts = [f"{share:.0%} in {_name(some)}" for share, some in shares[:3] if share >= 0.01]
    return text + f": {'; '.join(parts)}" * bool(parts) + _warning(comparison, [rival])


def explanations(comparison: LineUp) -> Iterator[str]:
    compared = {*comparison.baselines, *comparison.baselines.values()}
    prefix = str(comparison.subject)
    for rival in comparison.rivals:
        if rival in comparison.baselines:
            yield f"{prefix}: {_why(comparison, rival)}."
        elif rival not in compared:
            yield f"{prefix}: {_where(comparison, rival)}."


def reliability(comparison: LineUp) -> Iterator[str]:
    prefix = str(comparison.subject)
    for rival in comparison.rivals:
        rest = comparison.regions[-1].ms[rival]
        text = (
            f"{prefix}, {who(comparison, rival)}: the profiled call took {rival.slowdown:.2f}x the "
            f"plain one, and {regions.share(rest, rival):.1%} of it "
            f"({number(regions.level(rest).value)} ms) could not be placed."
        )
        reasons = doubts(comparison, rival)
        yield f"{text} Do not trust this profile: {wording.listing(reasons)}." if reasons else text

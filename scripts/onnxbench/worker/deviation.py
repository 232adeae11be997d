"""How far a variant's outputs lie from the first model's: in one request, and in all so far."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import detections, pieces, sums
from onnxbench.worker.pieces import Mismatch
from onnxbench.worker.sums import Sums

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Error, Meaning, Reference

_ANSWERS, _DETECTIONS = -1, -2
"""The numbers under which these are kept beside an output's parts."""
_ROUNDING = 1e-6
_FEWEST_DETECTIONS = 0.5
"""As a share of the other side's. With fewer, the two do not give the same kind of list."""
_GIVE_INPUTS = "Give --inputs on which it"


class Unknown(Exception):
    """An output cannot be compared. The message says what to supply."""


def without_figures(problem: str = "", unknown: str = "", finite: bool = True) -> Error:
    row: Error = {"relative_l2": None, "cosine": None, "top1_agreement": None, "finite": finite}
    if problem:
        row["problem"] = problem
    elif unknown:
        row["unknown"] = unknown
    return row


def _agreement(calls: list[Sums]) -> float:
    """Return the share of one output's answers that stay the same.

    A decoder's few steps give a noisy share, so they are pooled with its prompt, unless one of the
    two lies more than two standard errors below that.
    """
    pooled = sum(each.same_answers for each in calls) / sum(each.answers for each in calls)
    worst = min(calls, key=lambda each: each.same_answers / each.answers)
    share = worst.same_answers / worst.answers
    is_chance = pooled - share <= 2 * math.sqrt(pooled * (1 - pooled) / worst.answers)
    return pooled if is_chance else share


@dataclass
class _Tally:
    """What is kept of any number of requests."""

    parts: dict[tuple[str, str, int], Sums] = field(default_factory=lambda: defaultdict(Sums))
    """By the output's name, the kind of call, and the number of the part."""
    listings: set[str] = field(default_factory=set)
    """The outputs under which detections are counted."""
    problem: str = ""
    unknown: str = ""

    def add(self, other: _Tally) -> None:
        for key, part in other.parts.items():
            self.parts[key].add(part)
        self.listings |= other.listings
        self.problem, self.unknown = self.problem or other.problem, self.unknown or other.unknown

    def _problems(self) -> Iterator[str]:
        for (name, _, _), part in self.parts.items():
            if part.not_finite:
                yield f"Its output '{name}' has NaN or infinity where the first model's has none."
            counts = part.our_detections, part.their_detections
            if min(counts) < _FEWEST_DETECTIONS * max(counts):
                yield (
                    f"Its output '{name}' lists {counts[0]:,} items, where the first model's "
                    f"lists {counts[1]:,}."
                )

    def _unknowns(self) -> Iterator[str]:
        for (name, _, _), part in self.parts.items():
            theirs = f"The first model's output '{name}'"
            if part.undefined and not part.values:
                yield f"{theirs} is NaN. {_GIVE_INPUTS} has values."
            elif not part.their_squares and part.largest_error > _ROUNDING:
                yield f"{theirs} is zero where this one's is not. {_GIVE_INPUTS} is not zero."
            elif not math.isfinite(part.error_squares + part.their_squares + part.our_squares):
                yield f"The values of '{name}' overflow. {_GIVE_INPUTS} has smaller ones."
        for name in sorted(self.listings):
            if not any(part.answers for key, part in self.parts.items() if key[0] == name):
                yield f"The first model's output '{name}' is empty. {_GIVE_INPUTS} lists something."

    def figures(self) -> Error:
        """Return each measure of error for the part of an output that is worst in it."""
        parts = self.parts.values()
        if problem := self.problem or next(self._problems(), ""):
            return without_figures(problem, finite=not any(part.not_finite for part in parts))
        if unknown := self.unknown or next(self._unknowns(), ""):
            return without_figures(unknown=unknown)
        distances = [(p.relative_l2, p.cosine) for p in parts if p.relative_l2 is not None]
        paired = [p.paired_detections / p.answers for p in parts if p.their_detections]
        distances += [(1 - share, share) for share in paired]
        answers: dict[tuple[str, int], list[Sums]] = defaultdict(list)
        for (name, _, number), part in self.parts.items():
            if part.answers:
                answers[name, number].append(part)
        shares = list(map(_agreement, answers.values()))
        if not distances and not shares:
            return without_figures(
                unknown=f"Each output of the first model is empty or zero. {_GIVE_INPUTS} is not."
            )
        return {
            "relative_l2": max((error for error, _ in distances), default=None),
            "cosine": min((cosine for _, cosine in distances), default=None),
            "top1_agreement": min(shares, default=None),
            "finite": True,
        }


def _kind(value: Any) -> str:
    return str(getattr(value, "dtype", np.dtype(object)).kind)


def _on_one_scale(
    name: str, ours: Any, theirs: Any, own: Meaning, first: Meaning
) -> tuple[Any, Any]:
    """Return both values in the same unit: dequantized, and our maps as a matrix like theirs."""
    if pieces.is_maps(ours) and isinstance(theirs, np.ndarray):
        ours = pieces.table(name, ours, own.get("keys") or list(ours[0]))
    pair = pieces.dequantized(ours, own), pieces.dequantized(theirs, first)
    is_mixed = "f" in map(_kind, pair) and any(_kind(each) in "iu" for each in pair)
    is_unscaled = own.get("grid", True) is None or first.get("grid", True) is None
    if is_mixed and not first.get("is_labels") and not is_unscaled:
        if _kind(ours) in "iu" and _kind(theirs) in "iu":
            return ours, theirs  # one rounds with QuantizeLinear, as the other does with a Cast
        # Integers may be the same quantities rounded, or scaled by arithmetic of the graph's own.
        sizes = [float(np.abs(np.nan_to_num(each.astype(float))).sum()) for each in pair]
        is_unscaled = pair[0].shape == pair[1].shape and 0 < 2 * min(sizes) < max(sizes)
    if is_unscaled:
        raise Unknown(
            f"The output '{name}' holds integers whose scale the graph does not state. End the "
            "graph with a DequantizeLinear, or with a QuantizeLinear whose scale is constant."
        )
    return pair


def _compared(
    name: str, ours: Any, theirs: Any, meaning: Meaning, feeds: dict[str, Any]
) -> Iterator[tuple[int, Sums]]:
    """Yield the sums of each part of one output, and those of its answers."""
    for item, got, expected in pieces.tensors(name, ours, theirs, meaning):
        real = pieces.real_values(meaning, feeds, expected.shape)
        is_labels = meaning.get("is_labels") or pieces.is_text(expected)
        for piece in pieces.split(got, expected, meaning, real):
            if is_labels:
                found = sums.of_answers(piece.ours, piece.theirs)
                if _kind(got) == "f":
                    found.not_finite = sums.of_values(piece.ours, piece.theirs).not_finite
                yield _ANSWERS, found
            else:
                kept = piece.without_fills()
                yield item + piece.part, sums.of_values(kept.ours, kept.theirs)
        if not is_labels and (chosen := pieces.answers(got, expected, meaning, real)):
            yield _ANSWERS, sums.of_answers(chosen.ours, chosen.theirs)


class Deviation:
    """Compares a variant with the first model, request by request, in constant memory."""

    def __init__(self, first: Reference, variant: Reference) -> None:
        self._first, self._variant = first, variant
        self._partners: dict[str, str] = {}
        """For each of the first model's outputs, the variant's name for it."""
        self._total = _Tally()

    def add(
        self,
        outputs: Sequence[Any],
        expected: Sequence[Any],
        feeds: dict[str, Any],
        steps: Sequence[tuple[Sequence[Any], Sequence[Any]]] = (),
    ) -> Error:
        """Count one request, and return its own error.

        The variant's `outputs` and the first model's `expected` ones are each in their model's
        order. For a decoder they are the prompt's, and `steps` has such a pair for each step.
        """
        tally = _Tally()
        try:
            self._call(tally, "call", outputs, expected, feeds)
            for step in steps:
                self._call(tally, "step", *step, {})
        except Mismatch as mismatch:
            tally.problem = f"Its {mismatch}."
        self._total.add(tally)
        return tally.figures()

    def total(self) -> Error:
        """Return the error of all requests together, as if they had been one batch."""
        return self._total.figures()

    def _call(
        self,
        tally: _Tally,
        call: str,
        outputs: Sequence[Any],
        expected: Sequence[Any],
        feeds: dict[str, Any],
    ) -> None:
        ours, theirs = _by_name(self._variant, outputs), _by_name(self._first, expected)
        meanings = self._first.get("meanings", {})
        self._partners = self._partners or self._find_partners(ours, theirs, feeds)
        pairs: detections.Pairs = {}
        for name, partner in self._partners.items():
            try:
                if "cache" not in meanings.get(name, {}):  # the steps show what it is worth
                    pairs[name] = self._pair(name, partner, ours[partner], theirs[name])
            except Unknown as reason:
                tally.unknown = str(reason)
        try:
            pairs, counted = detections.align(pairs, meanings)
        except detections.TooMany as reason:
            tally.unknown = f"The {reason}. {_GIVE_INPUTS} lists at most 4,096."
            return
        for name, counts in counted.items():
            tally.parts[name, call, _DETECTIONS].add(counts)
            tally.listings.add(name)
        for name, pair in pairs.items():
            if name in self._first["random_outputs"]:
                tally.unknown = (
                    f"The first model's output '{name}' is random. Export the models with their "
                    "noise as an input."
                )
                continue
            for part, found in _compared(name, *pair, meanings.get(name, {}), feeds):
                tally.parts[name, call, part].add(found)

    def _pair(self, name: str, partner: str, ours: Any, theirs: Any) -> tuple[Any, Any]:
        own = self._variant.get("meanings", {}).get(partner, {})
        return _on_one_scale(name, ours, theirs, own, self._first.get("meanings", {}).get(name, {}))

    def _find_partners(
        self, ours: dict[str, Any], theirs: dict[str, Any], feeds: dict[str, Any]
    ) -> dict[str, str]:
        """Match outputs by name, a cache by its input, and renamed ones by their values."""
        own, first = (each.get("meanings", {}) for each in (self._variant, self._first))
        found = {name: name for name in theirs if name in ours}
        candidates = [
            (self._distance(name, other, ours[other], theirs[name], feeds), name, other)
            for name in theirs
            for other in ours
            if name not in found
            and other not in found
            and first.get(name, {}).get("cache") == own.get(other, {}).get("cache")
        ]
        for distance, name, other in sorted(candidates, key=lambda each: each[0]):
            if distance < math.inf and name not in found and other not in found.values():
                found[name] = other
        if lost := [name for name in theirs if name not in found]:
            others = ", and none of its other outputs is like it" if len(ours) > len(found) else ""
            raise Mismatch(f"output '{lost[0]}' is missing{others}")
        return {name: found[name] for name in theirs}

    def _distance(
        self, name: str, other: str, ours: Any, theirs: Any, feeds: dict[str, Any]
    ) -> float:
        """Return how unlike two outputs are: infinitely, if one cannot be the other."""
        meaning, whole = self._first.get("meanings", {}).get(name, {}), Sums()
        if "cache" in meaning:
            return 0.0
        try:
            pairs = {name: self._pair(name, other, ours, theirs)}
            pairs = detections.align(pairs, {name: meaning})[0]
            for _, found in _compared(name, *pairs[name], meaning, feeds):
                whole.add(found)
        except Mismatch:
            return math.inf
        except (Unknown, detections.TooMany):
            return 1.0
        if whole.values:
            return float(np.nan_to_num(whole.relative_l2 or 0.0))
        return 1 - whole.same_answers / whole.answers if whole.answers else 1.0


def _by_name(reference: Reference, outputs: Sequence[Any]) -> dict[str, Any]:
    names = [output["name"] for output in reference["signature"]["outputs"]]
    return dict(zip(names, outputs))  # noqa: B905

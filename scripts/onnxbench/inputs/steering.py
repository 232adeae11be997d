"""Values for the inputs that decide how much work a model does. These are never drawn.

A value is derived where the graph says what the input means. Otherwise it is a plain one, which
the user is told about.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from onnxbench.graph.flat import WHILE
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.joins import BROADCASTERS, CACHES
from onnxbench.graph.shapes import FedShapes
from onnxbench.graph.signature import Value
from onnxbench.graph.walk import subgraphs
from onnxbench.inputs import roles, sizes
from onnxbench.inputs.roles import InputReach

_PLAIN = {"zero": 0, "start": 0, "one": 1, "past": 0, "limit": 100, "threshold": 0.5}
_MOST_SETTINGS = 8
_GENERATED_TOKENS = 16
LARGER_EXTENT = 64
_SHIFTS = {"Add", "Sub", "Floor", "Ceil", "Round", "Min", "Max", "Clip", "ReduceMax", "ReduceMin"}
_COUNTS = ("length", "trips", "extent", "end", "size", "one")
_SIGNALS = ("uint8", "int8", "int16", "uint16")
_SAMPLE_RATE = 16000
_NAMED_LENGTH = re.compile(r"(?<![a-z])(seq)?len(gth)?s?(?![a-z])|(?<=[a-z])Len(gth)?s?(?![a-z])")
NAMED_RATE = re.compile(r"^sr$|sampl\w*rate", re.IGNORECASE)
NAMED_TRAINING = re.compile(r"train|learning_phase", re.IGNORECASE)


@dataclass(frozen=True)
class SteeringValue:
    value: float | str | list[int]
    """One number for all elements, or those of the last axis."""
    guessed: bool = True
    is_extent: bool = False
    """Whether it is a size of 1, for which a larger one is tried if the model declines it."""


def is_small(value: Value, fed: FedShapes) -> bool:
    """Whether an input has the size of a setting: a few numbers, at most for each of a batch."""
    shape = fed[value.name]
    batches = {size for other in fed.values() if len(other) > len(shape) for size in other[:2]}
    per_item = bool(shape) and (shape[0] in batches or sizes.is_batch(value.symbol(0)))
    return math.prod(shape[per_item:]) <= _MOST_SETTINGS


class _Chooser:
    def __init__(self, evaluator: Evaluator, value: Value, inputs: list[Value]) -> None:
        self.evaluator, self.graph, self.value = evaluator, evaluator.graph, value
        self.shape = evaluator.fed[value.name]
        self.reaches = roles.reaches(self.graph, value.name)
        self.is_named_length = bool(_NAMED_LENGTH.search(value.name.replace("LEN", "len")))
        self.others = [v for v in inputs if v != value and v.name in evaluator.fed]
        self.is_small = is_small(value, evaluator.fed)
        self.unscaled = self.graph.uses(value.name, lambda n, p: n.moves(p) or n.op in _SHIFTS)

    def _is_factor(self, reach: InputReach) -> bool:
        """Whether the input may multiply a size there, instead of being one."""
        return (reach.node, reach.position) not in self.unscaled

    def _extents(self) -> list[int]:
        """The sizes of the other inputs' axes, the likeliest to be a padded length first."""
        stem = re.split(r"_?len", self.value.name.lower())[0]
        ranked = [
            (
                size > 1,
                bool(stem) and v.name.lower().startswith(stem),
                axis in v.free_axes() and bool(sizes.LENGTH.search(v.symbol(axis))),
                axis in v.free_axes() and not sizes.is_batch(v.symbol(axis)),
                size,
            )
            for v in self.others
            for axis, size in enumerate(self.evaluator.fed[v.name])
        ]
        return list(dict.fromkeys(each[-1] for each in sorted(ranked, reverse=True))) or [1]

    def _reaching(self, reach: InputReach, target: int | None, sure: bool = True) -> SteeringValue:
        """The value with which `reach` gets the size of the axis that it counts."""
        extents = self._extents() if self.is_small else []
        found = self.evaluator.solve(reach.name, target, self.value, extents) if target else None
        if found is not None:
            return SteeringValue(found, guessed=not sure)
        is_size = not self._is_factor(reach) or (self.is_named_length and self.value.is_integer)
        if not self.is_small:
            return self._fuller(reach)
        return SteeringValue(extents[0] if is_size else 1)

    def _counted(self, reach: InputReach) -> int | None:
        """The size of the axis that a length counts."""
        node, size = reach.node, self.evaluator.size
        if node.op == "GroupQueryAttention":
            is_last = reach.role == "last"
            # The last position and the total length must agree, and one may be set already.
            if (other := self.evaluator.value(node.input(6 if is_last else 5))) is not None:
                return int(other.max(initial=0)) + (-1 if is_last else 1)
            new, past = size(node.input(0), 1), size(node.input(3), 2) or 0
            return new and new + past - is_last
        if "Attention" in node.op:
            keys = node.input(0 if node.domain and node.op != "MultiHeadAttention" else 1)
            keys = keys or node.input(0)
            is_packed = size(keys, 4) is not None  # as [batch, length, heads, 2 or 3, width]
            new = size(keys, 1 if is_packed else -2)
            caches = filter(None, map(node.input, CACHES.get((node.domain, node.op), ())))
            return new and new + max((size(cache, -2) or 0 for cache in caches), default=0)
        return size(node.input(0), node.attribute("time_axis", node.attribute("layout", 0)))

    def _fitting(self, start: str) -> SteeringValue | None:
        """The one size at which what is built from this input fits the data that it meets."""
        for node, position in self.graph.uses(start, lambda n, p: not n.is_layer)[:40]:
            if node.op not in BROADCASTERS:
                continue
            data = [n for n in node.inputs if self.evaluator.given(n, self.value, 2) is None]
            shape = self.evaluator.shape(data[0]) if data else None
            fitting = []
            for extent in (n for n in self._extents() if n > 1 and shape):
                built = self.evaluator.given(node.inputs[position], self.value, extent)
                if built is None:
                    break
                pairs = zip(built.shape[::-1], (shape or [])[::-1], strict=False)
                if built.size > 1 and all(size in (1, other) for size, other in pairs):
                    fitting.append(extent)
            if fitting:
                return SteeringValue(fitting[0], guessed=len(fitting) > 1)
        return None

    def _compared(self, reach: InputReach) -> SteeringValue | None:
        """Choose a length compared with 0, 1, 2..., or a switch compared with a constant."""
        facing, origin = self.evaluator.value(reach.facing), self.graph.origin(reach.facing)
        steps = np.unique(facing.astype(np.float64)) if facing is not None else np.empty(0)
        if steps.size == 1 and any(each.role == "branch" for each in self.reaches):
            constant, op = steps.item(), reach.node.op
            above = op == ("Less" if reach.position else "Greater")
            below = op == ("Greater" if reach.position else "Less")
            target = constant + above - (below and constant > 1)
            found = self.evaluator.solve(reach.name, target, self.value, [])
            return SteeringValue(target if found is None else found)
        if reach.node.op == "Equal":
            return None
        if steps.size > 2 and (np.diff(steps) == 1).all():
            return self._reaching(reach, steps.size)
        if facing is None and origin and origin.op in ("Range", "CumSum"):
            return self._fitting(reach.node.outputs[0]) or self._reaching(reach, None)
        return None

    def _sliced(self, reach: InputReach) -> SteeringValue:
        node = reach.node
        axes = self.evaluator.value(node.input(3)) if node.input(3) else np.arange(self._count())
        ends = [self.evaluator.size(node.input(0), int(a)) for a in (() if axes is None else axes)]
        if len(ends) == self._count() > 1 and all(ends) and not self._is_factor(reach):
            return SteeringValue([end or 1 for end in ends])
        return self._reaching(reach, max(filter(None, ends), default=None), self.is_named_length)

    def _trips(self, reach: InputReach) -> SteeringValue:
        """Return a loop's trip count. One that takes an item of an axis per trip takes them all."""
        if reach.node.op == WHILE:
            counters = reach.node.inputs[1:]
            reach = next((each for each in self.reaches if each.role == "comparison"), reach)
        else:
            counters = [v.name for body in subgraphs(reach.node.proto) for v in body.input]
        for node, position in (use for name in counters for use in self.graph.uses(name)):
            if node.op in ("Gather", "Slice") and position == 1:
                axis = (self.graph.items(node.input(3)) or [node.attribute("axis", 0)])[0]
                is_data = node.input(0) not in self.graph.weights
                size = self.evaluator.size(node.input(0), axis)
                return self._reaching(reach, size, is_data and reach.role == "trips")
        return self._reaching(reach, None) if self.is_named_length else SteeringValue(1)

    def _count(self) -> int:
        return self.shape[-1] if self.shape else 1

    def _like_data(self, reach: InputReach) -> SteeringValue:
        """Return sizes that leave the operator's data as it is."""
        data, count = self.evaluator.shape(reach.node.input(0)) or [], self._count()
        if reach.role == "parts":
            whole = (
                self.evaluator.size(reach.node.input(0), reach.node.attribute("axis", 0)) or count
            )
            return SteeringValue(
                [len(part) for part in np.array_split(range(whole), max(count, 1))]
            )
        if reach.role == "longer":
            return SteeringValue((data or [1])[-1] + _GENERATED_TOKENS)
        if reach.role == "shape" and reach.name == self.value.name and data:
            kept = [1] * (count - len(data)) + data
            return SteeringValue([*kept[: count - 1], math.prod(kept[count - 1 :])])
        if reach.role == "shape":
            return self._fitting(reach.node.outputs[0]) or SteeringValue(1, is_extent=True)
        return SteeringValue(data[-count:] if len(data) >= count else sizes.RUNGS[0][1])

    def _selecting(self, reach: InputReach) -> SteeringValue:
        if self.value.is_float:
            return SteeringValue(_PLAIN["threshold"])
        return self._fuller(reach)

    def _fuller(self, reach: InputReach) -> SteeringValue:
        """Return ones, unless zeros make more work, as in a mask of the padding."""
        ones, zeros = (self.evaluator.given(reach.name, self.value, number) for number in (1, 0))
        return SteeringValue(int(ones is None or zeros is None or ones.sum() >= zeros.sum()))

    def _at(self, reach: InputReach) -> SteeringValue | None:
        role = reach.role
        if role in ("length", "last", "total"):
            return self._reaching(reach, self._counted(reach))
        if role == "mask" and len(self.shape) == 1:
            # A vector that is longer than the batch also holds starts, or running sums.
            batch = self.evaluator.size(reach.node.input(0), 0) if reach.node.domain else None
            return self._reaching(reach, self._counted(reach), batch in (None, self.shape[0]))
        if role == "selection":
            return self._selecting(reach)
        if role in ("", "mask", "position") or (role == "unknown" and self.value.is_float):
            return None
        if not self.is_small:
            if role in ("comparison", "unknown"):
                return None
            return self._fuller(reach) if role in _COUNTS else SteeringValue(1)
        if role == "comparison":
            return self._compared(reach)
        if role == "off":
            return SteeringValue(0, guessed=False)
        if role == "axes":
            return SteeringValue(list(range(self._count())))
        if role == "end":
            return self._sliced(reach)
        if role == "trips" and self.value.is_integer:
            return self._trips(reach)
        if role in ("size", "shape", "parts", "longer") and not self._is_factor(reach):
            return self._like_data(reach)
        if role == "extent" and (fitting := self._fitting(reach.node.outputs[0])):
            return fitting
        if self.is_named_length and role in ("extent", "unknown"):
            return self._reaching(reach, None)
        if role == "branch" and NAMED_RATE.search(self.value.name):
            return SteeringValue(_SAMPLE_RATE)
        if role == "branch":
            return SteeringValue(0 if NAMED_TRAINING.search(self.value.name) else 1)
        if role not in ("size", "shape", "extent"):
            return SteeringValue(_PLAIN.get(role, 1))
        result = self.evaluator.given(reach.name, self.value, 1)
        is_empty = result is not None and not result.all()  # as after a division by a stride
        return SteeringValue(LARGER_EXTENT) if is_empty else SteeringValue(1, is_extent=True)

    def choices(self) -> Iterator[SteeringValue]:
        """Yield the candidate values: first what counts an axis, then the rest in graph order."""
        reaches = self.reaches
        if not self.is_small and roles.table_rows(self.graph, self.value.name):
            return
        if not self.is_small and (self.value.is_float or self.value.dtype in _SIGNALS):
            # Durations steer. A picture is data, even if a detector's work depends on it.
            plain = roles.reaches(self.graph, self.value.name, past_decisions=False)
            reaches = [reach for reach in plain if reach.role in _COUNTS]
        late = ("branch", "start", "axes", "zero", "one", "unknown", "selection")
        ordered = sorted(reaches, key=lambda each: (each.role in late, self._is_factor(each)))
        yield from filter(None, map(self._at, ordered))
        if self.is_named_length and self.value.is_integer and self.is_small:
            yield SteeringValue(self._extents()[0])


def choose(evaluator: Evaluator, value: Value, inputs: list[Value]) -> SteeringValue | None:
    """Return the value of an input that steers the work, or None for any other input."""
    if value.dtype == "object":
        graph, name = evaluator.graph, value.name
        known = roles.sought(graph, name) or roles.vocabulary(graph, name, strings=True) or ["a"]
        steers = any(each.role in ("branch", "trips") for each in roles.reaches(graph, name))
        return SteeringValue(str(known[0])) if steers else None
    first = None
    for choice in _Chooser(evaluator, value, inputs).choices():
        if not choice.guessed:
            return choice
        first = first or choice
    return first


def counter_offset(evaluator: Evaluator, value: Value, past: int, new: int) -> int | None:
    """For a decoder's input that counts tokens: how far it is ahead of the tokens in the cache."""
    total = past + new
    targets = {"last": total - 1, "total": total, "length": total, "mask": total, "past": past}
    places = {"position": past, "start": past, "end": total, "extent": total}
    found = roles.reaches(evaluator.graph, value.name)
    for table in (targets, places, {"comparison": total}):
        for reach in (each for each in found if each.role in table):
            if reach.role == "position":
                return 0
            if reach.role == "comparison":
                origin = evaluator.graph.origin(reach.facing)
                if math.prod(evaluator.graph.weights.get(reach.facing, [1])) == 1 and (
                    not origin or origin.op != "Range"
                ):
                    continue
                if reach.node.op == "Equal":
                    return 0
            likely = [past, total, total - 1]
            if (
                number := evaluator.solve(reach.name, table[reach.role], value, likely)
            ) is not None:
                return number - past
    return None

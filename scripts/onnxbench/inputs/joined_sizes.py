"""Let the graph overrule guessed sizes: an axis takes the size of what it is joined with."""

from __future__ import annotations

import math
from collections.abc import Callable

from onnxbench.graph import joins, shapes
from onnxbench.graph.flat import RECURRENT, Graph
from onnxbench.graph.joins import Axis, Join
from onnxbench.graph.shapes import FedShapes, Shapes, size_at
from onnxbench.graph.signature import Value
from onnxbench.inputs import sizes
from onnxbench.inputs.sizes import Rung, Sizes

_MOST_ROUNDS = 64
_MOST_TRIALS = 8


class Settler:
    """Guesses, sees where the guesses clash inside the graph, mends those, and looks again."""

    def __init__(
        self,
        graph: Graph,
        inputs: list[Value],
        given: Sizes,
        rung: Rung,
        fed: Callable[[Sizes], FedShapes],
    ) -> None:
        self.graph, self.inputs, self.given, self.rung, self.fed = graph, inputs, given, rung, fed
        self.owners = sizes.symbols(inputs)
        self.pinned: Sizes = {}
        """The sizes that the graph demands."""
        self.still_guessed: set[str] = set()
        """Pinned symbols that could as well be smaller, such as a length that a table limits."""
        self.leaders: dict[str, str] = {}
        """For a symbol that must equal another, that other."""
        self.kinds = {
            value.symbol(len(value.declared or ()) - 2 - node.attribute("layout", 0)): "batch"
            for value in inputs
            if len(value.declared or ()) > 2
            for node, position in graph.uses(value.name)
            if node.op in RECURRENT and position in (5, 6)  # the initial state
        }
        """For a symbol that an operator takes as a `batch` or a `length`, which."""
        self.trials = 0
        self.known: Sizes = {}
        self.concrete: Shapes = {}
        self.named: Shapes = {}

    def sizes(self, rung: Rung | None = None, **tried: int) -> Sizes:
        held = {**self.given, **self.pinned, **tried}
        known = sizes.guess(self.inputs, held, rung or self.rung, self.kinds)
        return known | {name: known[self._leader(name)] for name in self.leaders}

    def guessed(self) -> list[str]:
        """The symbols that neither the user nor the graph decided."""
        return [n for n in self.owners if self._is_open(n) or n in self.still_guessed]

    def settle(self) -> Sizes:
        for _ in range(_MOST_ROUNDS if self.owners else 0):
            before = (len(self.pinned), len(self.leaders), len(self.kinds))
            self._look()
            for join in joins.find(self.graph, self.concrete):
                self._mend(join)
            if before == (len(self.pinned), len(self.leaders), len(self.kinds)):
                break
        return self.sizes()

    def _leader(self, name: str) -> str:
        while name in self.leaders:
            name = self.leaders[name]
        return name

    def _is_open(self, name: str) -> bool:
        return not any(name in held for held in (self.given, self.pinned, self.leaders))

    def _look(self) -> None:
        """Infer shapes twice: with sizes, and with the symbols' names, to see whose an axis is."""
        self.known = self.sizes()
        fed = self.fed(self.known)
        named: dict[str, list[int | str]] = {name: list(shape) for name, shape in fed.items()}
        for value in self.inputs:
            for axis in value.free_axes() if value.name in fed else ():
                name = self._leader(value.symbol(axis))
                if name in self.owners and self.known[name] == fed[value.name][axis]:
                    named[value.name][axis] = name
        self.concrete, self.named = (shapes.infer(self.graph, each) for each in (fed, named))
        for node in (node for node in self.graph.nodes if node.op in RECURRENT):
            time = node.attribute("layout", 0)
            for axis, kind in ((time, "length"), (1 - time, "batch")):
                if symbol := self._symbol((node.input(0), axis)):
                    self.kinds.setdefault(symbol, kind)

    def _size(self, side: Axis | int) -> int | None:
        return side if isinstance(side, int) else size_at(self.concrete, *side)

    def _symbol(self, side: Axis | int) -> str | None:
        if isinstance(side, int):
            return None
        shape, axis = self.named.get(side[0], ()), side[1]
        name = shape[axis] if -len(shape) <= axis < len(shape) else None
        return self._leader(name) if isinstance(name, str) and name in self.owners else None

    def _sources(self, side: Axis | int) -> frozenset[str]:
        if isinstance(side, int):
            return frozenset()
        return self.graph.sources[side[0].removesuffix(shapes.target_of(""))]

    def _firmness(self, name: str) -> tuple[int, ...]:
        """Return how firm a symbol is. Of two that must agree, the firmer one keeps its size."""
        value, axis = self.owners[name]
        rank = len(value.declared or ())
        told = (not self._is_open(name), sizes.is_batch(name), name in self.kinds)
        return (*told, axis == 0 and rank > 1, rank, -self.inputs.index(value))

    def _mend(self, join: Join) -> None:
        sides = (join.axis, join.other)
        one, other = map(self._symbol, sides)
        if one and other:
            weak, firm = sorted((one, other), key=self._firmness)
            if weak != firm and self._is_open(weak) and not self._widens_batch(weak, firm, join):
                self.leaders[weak] = firm
            return
        first, second = map(self._size, sides)
        if not first or not second or first == second:
            return
        options = [
            (name, side, facing, wanted)
            for side, facing, wanted in ((*sides, second), (*sides[::-1], first))
            if not isinstance(side, int)
            for name in self._suspects(side)
        ]
        for name, side, facing, wanted in sorted(options, key=lambda o: self._firmness(o[0])):
            if self._may_take(name, side, facing, join) and self._pin(name, side, facing, wanted):
                return

    def _widens_batch(self, weak: str, firm: str, join: Join) -> bool:
        aside = join.broadcast and not join.leading
        return aside and any(map(sizes.is_batch, (weak, firm)))

    def _suspects(self, side: Axis) -> list[str]:
        """Return an axis's symbol or, if inference lost its name, the symbols that it may be."""
        if name := self._symbol(side):
            return [name]
        return [
            name
            for name, (value, _) in self.owners.items()
            if value.name in self._sources(side) and self.known[name] == self._size(side)
        ]

    def _may_take(self, name: str, side: Axis, facing: Axis | int, join: Join) -> bool:
        """Say whether a symbol may take a size.

        A broadcast accepts a size of 1, so a difference there is seldom a fault.
        """
        if not join.broadcast or 1 not in (self._size(side), self._size(facing)):
            return True
        value, axis = self.owners[name]
        shape = sizes.shape(value, self.known)
        if self._size(side) == 1:
            is_batch = sizes.is_batch(name) or (axis == 0 and len(shape) > 1 and not join.leading)
            return not is_batch and self._symbol(side) == name
        # What comes with each item, such as a timestep, must not widen a batch of 1.
        if isinstance(facing, int) or not join.leading:
            return False
        if facing[0].endswith(shapes.target_of("")):
            return math.prod(shape) == shape[axis]
        others = self._sources(facing) - {value.name}
        item = math.prod(size for size in self.concrete[facing[0]] if isinstance(size, int))
        return bool(others) and item > math.prod(shape) // shape[axis]

    def _pin(self, name: str, side: Axis, facing: Axis | int, size: int) -> bool:
        users = {v.name: a for v in self.inputs for a in v.free_axes() if v.symbol(a) == name}
        here, there = (users.keys() & self._sources(each) for each in (side, facing))
        if len(here) == 1 and there - here and self._symbol(side) and not sizes.is_batch(name):
            # One name for two sizes, as for a frame and a state of half its height.
            self.pinned.setdefault("{}:{}".format(*here, users[min(here)]), size)
            return True
        if not self._is_open(name) or not (self._symbol(side) or self._helps(name, side, size)):
            return False
        self.pinned[name] = size
        if there or (size == 1 and self._sources(facing)):
            self.still_guessed.add(name)
        return True

    def _helps(self, name: str, side: Axis, size: int) -> bool:
        self.trials += 1
        if self.trials > _MOST_TRIALS:
            return False
        tried = self.fed(self.sizes(None, **{name: size}))
        return size_at(shapes.infer(self.graph, tried), *side) == size

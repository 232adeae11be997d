"""The values of a node's inputs: as given, or by the rules in `inputs/` that any model gets."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from onnxbench.benchmarks.kernels import model
from onnxbench.benchmarks.kernels.case import Node, Operand
from onnxbench.graph import editing
from onnxbench.graph.flat import Graph, Use
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs import drawing, roles, steering


class Rules:
    """The node as a model in which every input is fed, and is named as in the operator's schema."""

    def __init__(self, node: Node, elements: int = 0) -> None:
        self.node, self.operands = node, node.named_inputs()
        self.values = {
            name: Value(f"{name} {o.role}", "tensor", o.dtype, [*o.sized(elements)])
            for name, o in self.operands.items()
        }
        proto = model.proto(node, {}, typed=False)
        editing.rename_values(proto.graph, {n: value.name for n, value in self.values.items()})
        shapes = {self.values[n].name: o.sized(elements) for n, o in self.operands.items()}
        known = {self.values[n].name: array for n, array in model.literals(node).items()}
        self.evaluator = Evaluator(Graph(proto, ""), shapes, known)

    def _use(self, value: Value) -> Use:
        return self.evaluator.graph.readers[value.name][0]

    def _choice(self, value: Value) -> steering.SteeringValue | None:
        if not roles.steers(*self._use(value)):
            return None
        return steering.choose(self.evaluator, value, list(self.values.values()))

    def _is_mask(self, value: Value) -> bool:
        """Say whether an input is a mask.

        A mask of floats is added to the scores, so it is data.
        """
        return not value.is_float and roles.is_mask(self.evaluator.graph, value)

    def require_known(self, name: str, is_setting: bool) -> None:
        """Raise ValueError if the work depends on this input, and nothing says what it holds.

        `is_setting` says that the schema takes only int32 or int64 here.
        """
        operand, value = self.operands[name], self.values[name]
        if operand.is_given or not math.prod(operand.sized(0)):
            return
        use = self._use(value)
        setting, data = roles.of_setting(*use), roles.of_data(*use)
        if setting == "selection":
            advice = "the share of its elements that are not zero, as in {density: 0.01}"
        elif data == "keys":
            advice = "the `range` of its values, which decides how many are distinct"
        else:
            advice = "its elements, as in {values: [...]}, or their `range`"
        if choice := self._choice(value):
            is_known = not choice.guessed
        elif data or setting == "mask" or self._is_mask(value):
            is_known = data != "keys"
        else:
            is_known = not is_setting and not roles.steers(*use)
        if not is_known:
            raise ValueError(
                f"input '{operand.role}' steers the operator, so a shape is not enough. "
                f"Give {advice}"
            )

    def _items(self, operand: Operand, value: Value, random: np.random.Generator) -> ArrayLike:
        evaluator, shape = self.evaluator, self.evaluator.fed[value.name]
        if operand.bounds:
            return drawing.within(evaluator, operand.bounds, value, shape, random)
        if operand.density is not None:
            return 1
        if choice := self._choice(value):
            return np.squeeze(choice.value)
        return 1 if self._is_mask(value) else drawing.for_one_node(evaluator, value, shape, random)

    def _array(self, name: str, seed: int) -> Array:
        operand, value = self.operands[name], self.values[name]
        shape, known = self.evaluator.fed[value.name], self.evaluator.known
        if value.name not in known:
            random = np.random.default_rng([seed, zlib.crc32(name.encode()), 0])
            items = self._items(operand, value, random) if math.prod(shape) else 0
            if operand.density is not None:
                items = np.where(random.random(shape) < operand.density, items, 0)
            known[value.name] = np.broadcast_to(items, shape).astype(value.dtype, order="C")
        return known[value.name]

    def arrays(self, names: Iterable[str], seed: int) -> dict[str, Array]:
        """Return these inputs. Each has the same values, whichever others are asked for."""
        for name, operand in self.operands.items():
            if operand.is_given and roles.steers(*self._use(self.values[name])):
                self._array(name, seed)  # a length that is derived must agree with it
        return {name: self._array(name, seed) for name in names}

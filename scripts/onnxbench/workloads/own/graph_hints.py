"""What a graph tells of the inputs that it accepts, and of how exact its outputs can be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import onnx
from onnx import TensorProto, helper

from onnxbench.adapters import protos

# Operators whose output holds values of an input unchanged, or offset by a little.
_CARRIERS = {
    *("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand"),
    *("Slice", "Split", "Concat", "Tile", "Where", "Gather", "DequantizeLinear", "Pad"),
}
_CONVERSIONS = ("Identity", "Cast", "DequantizeLinear")
_SHAPE_KEEPERS = (*_CONVERSIONS, "QuantizeLinear", "Add", "Sub", "Mul", "Div", "Clip", "Relu")
_LOOKUPS = ("Gather", "GatherElements", "GatherBlockQuantized")
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Sampling")
# Quantized weights alone count too: onnxruntime's optimizer then quantizes the activations.
_QUANTIZED = ("quantize", "qlinear", "integer", "qgemm", "qattention", "nbits", "bnb4")
_KEYS = ("keys_strings", "cats_strings", "string_vocabulary", "pool_strings")
_INTEGER_KEYS = ("keys_int64s", "cats_int64s", "int64_vocabulary")


def _attributes(node: Any) -> dict[str, Any]:
    return {a.name: helper.get_attribute_value(a) for a in node.attribute if not a.ref_attr_name}


def _subgraphs(node: Any) -> list[Any]:
    return [g for a in node.attribute for g in ([a.g] if a.HasField("g") else a.graphs)]


def _walk(nodes: Any) -> Iterator[Any]:
    for node in nodes:
        yield node
        for graph in _subgraphs(node):
            yield from _walk(graph.node)


class Hints:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.functions = {(f.domain, f.name): f for f in model.functions}
        self.nodes = list(_walk(model.graph.node))
        self.shapes: dict[str, list[int]] = {t.name: list(t.dims) for t in protos.tensors(model)}
        self.readers: dict[str, list[Any]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.readers[name].append(node)
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                self.shapes[node.output[0]] = list(node.attribute[0].t.dims)
            elif node.op_type in _CONVERSIONS and node.input[0] in self.shapes:
                self.shapes[node.output[0]] = self.shapes[node.input[0]]

    def _uses(self, name: str) -> Iterator[tuple[Any, int]]:
        """Each node that gets this input's values, and in which position."""
        pending, seen = [name], {name}
        while pending:
            current = pending.pop()
            for node in self.readers[current]:
                position = list(node.input).index(current)
                yield node, position
                carried = position == 0 or node.op_type in ("Concat", "Where")
                if node.op_type in _CARRIERS and carried:
                    pending += [output for output in node.output if output not in seen]
                    seen.update(node.output)

    def table_rows(self, name: str) -> int | None:
        """The size of the smallest table that this input indexes."""
        sizes = []
        for node, position in self._uses(name):
            if node.op_type in _LOOKUPS and position == 1 and self.shapes.get(node.input[0]):
                attributes = _attributes(node)
                axis = attributes.get("axis", attributes.get("gather_axis", 0))
                sizes += self.shapes[node.input[0]][axis:][:1]
            elif node.op_type == "EmbedLayerNormalization" and position < 2:
                sizes += self.shapes.get(node.input[2 + 2 * position], [])[:1]
        return min(sizes, default=None)

    def vocabulary(self, name: str, strings: bool) -> list[Any]:
        """The keys that an encoder of this input knows, or numerals if it is parsed."""
        for node, _ in self._uses(name):
            attributes = _attributes(node) if not _subgraphs(node) else {}
            if strings and attributes.get("to", TensorProto.STRING) != TensorProto.STRING:
                return ["0", "1"]
            for key in _KEYS if strings else _INTEGER_KEYS:
                if attributes.get(key):
                    return [k.decode(errors="replace") if strings else k for k in attributes[key]]
        return []

    def _first_layers(self, name: str, axis: int, rank: int) -> Iterator[tuple[Any, int]]:
        """The nodes behind this input's casts, scaling and transposes, and where the axis is."""
        pending, seen = [(name, axis)], {name}
        for current, at in pending:
            for node in self.readers[current]:
                if node.input[0] != current or seen.intersection(node.output):
                    continue
                seen.update(node.output)
                yield node, at
                if node.op_type in _SHAPE_KEEPERS:
                    pending.append((node.output[0], at))
                elif node.op_type == "Transpose":
                    order = _attributes(node).get("perm", range(rank)[::-1])
                    pending += [(node.output[0], to) for to, was in enumerate(order) if was == at]

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        """The size that a weight demands of a dimension that is declared free."""
        for node, at in self._first_layers(name, axis, rank):
            weight = self.shapes.get(node.input[1]) if len(node.input) > 1 else None
            if not weight:
                continue
            if node.op_type == "MatMul" and at == rank - 1:
                return weight[-2:][0]
            if node.op_type == "Gemm" and at == 1:
                return weight[-1 if _attributes(node).get("transB") else 0]
            if node.op_type == "Conv" and at == 1:
                return int(weight[1] * _attributes(node).get("group", 1))
        return None

    def likely_rank(self, name: str) -> int:
        """For an input that declares no shape."""
        for node in self.readers[name]:
            if node.op_type == "Conv" and node.input[1] in self.shapes:
                return len(self.shapes[node.input[1]])
        return 2

    def weight_sizes(self) -> list[int]:
        """The extents of the first weights, one of which a free dimension may have to match."""
        sizes = (size for shape in self.shapes.values() for size in shape if size > 1)
        return list(dict.fromkeys(sizes))[:4]

    def _draws(self, node: Any) -> bool:
        function = self.functions.get((node.domain, node.op_type))
        inner = [
            *(function.node if function else ()),
            *(n for g in _subgraphs(node) for n in g.node),
        ]
        return node.op_type.startswith(_RANDOM) or any(map(self._draws, inner))

    def may_be_random(self) -> bool:
        """Dropout and unknown operators may draw numbers, which a second run will show."""
        return any(node.op_type == "Dropout" or node.domain for node in self.nodes)

    def random_outputs(self) -> list[str]:
        """Those that depend on drawn numbers. Runtimes draw differently even from one seed."""
        drawn: set[str] = set()
        for node in self.model.graph.node:
            read = {name for inner in _walk([node]) for name in inner.input}
            if self._draws(node) or read & drawn:
                drawn.update(filter(None, node.output))
        return [output.name for output in self.model.graph.output if output.name in drawn]

    def precision(self) -> str:
        """`quantized`, `bfloat16`, `float16` or `float32`: the lowest that the model uses."""
        nodes = [*self.nodes, *(n for f in self.functions.values() for n in _walk(f.node))]
        if any(sign in node.op_type.lower() for node in nodes for sign in _QUANTIZED):
            return "quantized"
        graph = self.model.graph
        types = {tensor.data_type for tensor in protos.tensors(self.model)}
        types |= {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
        types |= {_attributes(node).get("to") for node in nodes if node.op_type == "Cast"}
        if TensorProto.BFLOAT16 in types:
            return "bfloat16"
        return "float16" if TensorProto.FLOAT16 in types else "float32"

"""A Qwen3 decoder with a KV cache. Its large weights have a shape and a type, but no data.

It keeps to decomposed operators, takes positions from the mask rather than from `Range`, and
masks in float32 by addition, so that older and smaller runtimes can run it too.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from onnxbench.contracts.model import Recipe

_FLOAT = TensorProto.FLOAT


class _Decoder:
    def __init__(self, recipe: Recipe) -> None:
        self.hidden, self.mlp, self.vocabulary = (recipe[k] for k in ("dim", "mlp", "vocabulary"))
        self.heads, self.kv_heads, self.head = (recipe[k] for k in ("heads", "kv_heads", "head"))
        self.precision = recipe["precision"]
        self.type = helper.np_dtype_to_tensor_dtype(np.dtype(self.precision))
        self.nodes: list[NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}

    def op(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], f"node_{name}", **attributes))
        return name

    def constant(self, name: str, value: Any, dtype: str = "float32") -> str:
        self.initializers[name] = numpy_helper.from_array(np.array(value, dtype), name)
        return name

    def integers(self, *values: int) -> str:
        return self.constant("ints_" + "_".join(map(str, values)), values, "int64")

    def weight(self, name: str, *dims: int) -> str:
        self.initializers[name] = TensorProto(name=name, data_type=self.type, dims=dims)
        return name

    def widen(self, x: str) -> str:
        return x if self.type == _FLOAT else self.op("Cast", x, to=_FLOAT)

    def narrow(self, x: str) -> str:
        return x if self.type == _FLOAT else self.op("Cast", x, to=self.type)

    def norm(self, x: str, scale: str) -> str:
        wide = self.widen(x)
        mean = self.op("ReduceMean", self.op("Mul", wide, wide), self.integers(-1))
        root = self.op("Sqrt", self.op("Add", mean, self.constant("epsilon", 1e-6)))
        return self.op("Mul", self.narrow(self.op("Mul", wide, self.op("Reciprocal", root))), scale)

    def linear(self, x: str, name: str, rows: int, columns: int, output: str = "") -> str:
        return self.op("MatMul", x, self.weight(name, rows, columns), name=output)

    def positions(self, past: str) -> None:
        """The rotary tables of the new tokens, and the causal and padding mask."""
        mask = self.op("Cast", "attention_mask", to=_FLOAT)
        axis = self.constant("axis_1", 1, "int64")
        seen = self.op("CumSum", mask, axis)
        # A padded token takes its predecessor's position, and is masked anyway.
        past_length = self.op("Gather", self.op("Shape", past), self.integers(2))
        total_length = self.op("Gather", self.op("Shape", mask), self.integers(1))
        new = self.op("Slice", seen, past_length, total_length, self.integers(1))
        one = self.constant("one", 1)
        exponents = np.arange(0, self.head, 2) / self.head
        frequencies = self.constant("frequencies", np.tile(1e6**-exponents, 2))
        queries = self.op("Unsqueeze", new, self.integers(1, 3))
        angles = self.op("Mul", self.op("Sub", queries, one), frequencies)
        self.cos, self.sin = (self.narrow(self.op(kind, angles)) for kind in ("Cos", "Sin"))
        keys, valid = (self.op("Unsqueeze", x, self.integers(1, 2)) for x in (seen, mask))
        causal = self.op("Cast", self.op("LessOrEqual", keys, queries), to=_FLOAT)
        hidden = self.op("Sub", one, self.op("Mul", causal, valid))
        self.bias = self.op("Mul", hidden, self.constant("masked", -1e9))

    def split_heads(self, x: str, name: str, heads: int, rotary: bool) -> str:
        x = self.linear(x, name, self.hidden, heads * self.head)
        x = self.op("Reshape", x, self.integers(0, 0, heads, self.head))
        if rotary:
            x = self.norm(x, self.constant(f"{name}_norm", np.ones(self.head), self.precision))
        x = self.op("Transpose", x, perm=[0, 2, 1, 3])
        if not rotary:
            return x
        low, high = (
            self.op("Slice", x, self.integers(start), self.integers(stop), self.integers(3))
            for start, stop in ((0, self.head // 2), (self.head // 2, self.head))
        )
        turned = self.op("Concat", self.op("Neg", high), low, axis=3)
        return self.op("Add", self.op("Mul", x, self.cos), self.op("Mul", turned, self.sin))

    def cached(self, x: str, kind: str, layer: int) -> str:
        """Append to the cache. The new axis lets a group of query heads share each KV head."""
        past, present = (f"{when}_key_values_{kind}_{layer}" for when in ("past", "present"))
        x = self.op("Concat", past, x, axis=2, name=present)
        return self.op("Unsqueeze", x, self.integers(2))

    def attention(self, x: str, layer: int) -> str:
        query = self.split_heads(x, f"layer{layer}_q", self.heads, rotary=True)
        key = self.split_heads(x, f"layer{layer}_k", self.kv_heads, rotary=True)
        value = self.split_heads(x, f"layer{layer}_v", self.kv_heads, rotary=False)
        key, value = self.cached(key, "key", layer), self.cached(value, "value", layer)
        group = self.heads // self.kv_heads
        key, value = (self.op("Concat", *[each] * group, axis=2) for each in (key, value))
        key, value = (self.merge_groups(each) for each in (key, value))
        scale = self.constant("scale", self.head**-0.25, self.precision)
        key = self.op("Transpose", self.op("Mul", key, scale), perm=[0, 1, 3, 2])
        scores = self.widen(self.op("MatMul", self.op("Mul", query, scale), key))
        shares = self.narrow(self.op("Softmax", self.op("Add", scores, self.bias), axis=-1))
        mixed = self.op("Transpose", self.op("MatMul", shares, value), perm=[0, 2, 1, 3])
        mixed = self.op("Reshape", mixed, self.integers(0, 0, self.heads * self.head))
        return self.linear(mixed, f"layer{layer}_o", self.heads * self.head, self.hidden)

    def merge_groups(self, x: str) -> str:
        return self.op("Reshape", x, self.integers(0, self.heads, -1, self.head))

    def layer(self, x: str, layer: int) -> str:
        normed = self.norm(x, self.weight(f"layer{layer}_input_norm", self.hidden))
        x = self.op("Add", x, self.attention(normed, layer))
        normed = self.norm(x, self.weight(f"layer{layer}_mlp_norm", self.hidden))
        gate = self.linear(normed, f"layer{layer}_gate", self.hidden, self.mlp)
        up = self.linear(normed, f"layer{layer}_up", self.hidden, self.mlp)
        active = self.op("Mul", self.op("Mul", gate, self.op("Sigmoid", gate)), up)
        return self.op("Add", x, self.linear(active, f"layer{layer}_down", self.mlp, self.hidden))


def build(path: str, recipe: Recipe) -> None:
    net = _Decoder(recipe)
    net.positions("past_key_values_key_0")
    x = net.op("Gather", net.weight("embedding", net.vocabulary, net.hidden), "input_ids")
    for layer in range(recipe["layers"]):
        x = net.layer(x, layer)
    x = net.norm(x, net.weight("final_norm", net.hidden))
    net.linear(x, "lm_head", net.hidden, net.vocabulary, output="logits")

    value, batch, total = helper.make_tensor_value_info, "batch_size", "total_sequence_length"
    inputs = [
        value("input_ids", TensorProto.INT64, [batch, "sequence_length"]),
        value("attention_mask", TensorProto.INT64, [batch, total]),
    ]
    outputs = [value("logits", net.type, [batch, "sequence_length", net.vocabulary])]
    for layer in range(recipe["layers"]):
        for kind in ("key", "value"):
            past = [batch, net.kv_heads, "past_sequence_length", net.head]
            inputs.append(value(f"past_key_values_{kind}_{layer}", net.type, past))
            present = [batch, net.kv_heads, total, net.head]
            outputs.append(value(f"present_key_values_{kind}_{layer}", net.type, present))
    graph = helper.make_graph(net.nodes, "qwen3", inputs, outputs, list(net.initializers.values()))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    with open(path, "wb") as file:
        file.write(model.SerializeToString())

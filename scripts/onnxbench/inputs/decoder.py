"""Recognize a decoder with a KV cache: by its graph, or else by the names that exporters use."""

from __future__ import annotations

import re
from dataclasses import dataclass

from onnxbench.graph.flat import CONVERSIONS, FlatNode, Graph
from onnxbench.graph.joins import CACHES
from onnxbench.graph.signature import Value
from onnxbench.inputs import roles, sizes
from onnxbench.inputs.sizes import Sizes

_MARKERS = {"past", "present", "cache", "new", "next", "updated", "in", "input", "out", "output"}
_TOKENS = re.compile(r"^(decoder_)?(input_?ids?|tokens?|token_ids|ids|inputs?_embeds)$")
_WRITERS = ("ScatterElements", "ScatterND", "TensorScatter")


@dataclass(frozen=True)
class Link:
    """A cache input, and the output that becomes its next value."""

    input: Value
    output: int
    axis: int | None
    """The axis of the tokens. None for a cache of an encoder's output, which never changes."""
    in_place: bool = False
    """Whether that axis is allocated once and written into. Otherwise it grows."""


@dataclass(frozen=True)
class Decoder:
    tokens: Value
    links: list[Link]
    masks: list[Value]
    """The inputs whose last axis covers the cache and the new tokens."""

    @property
    def length_symbol(self) -> str | None:
        """The dimension that counts the tokens of one call, unless the model fixes it."""
        return self.tokens.symbol(1) if 1 in self.tokens.free_axes() else None

    def axes(self, in_place: bool) -> list[tuple[Value, int]]:
        """The token axes of the caches that are written in place, or of those that grow."""
        return [
            (k.input, k.axis) for k in self.links if k.axis is not None and k.in_place == in_place
        ]

    @property
    def depth_symbols(self) -> list[str]:
        """The dimensions that count the tokens in a growing cache."""
        names = dict.fromkeys(value.symbol(axis) for value, axis in self.axes(in_place=False))
        return [name for name in names if name != self.length_symbol]

    @property
    def driven_symbols(self) -> set[str]:
        """The dimensions that follow from the others, and so cannot be set."""
        names = {v.symbol(a) for v in self.masks for a in v.free_axes()[-1:] if a}
        capacities = {value.symbol(axis) for value, axis in self.axes(in_place=True)}
        return names - {self.length_symbol, *self.depth_symbols, *capacities}

    def capacity(self, known: Sizes) -> int | None:
        """How many tokens a cache that is written in place can hold."""
        return min((sizes.shape(v, known)[a] for v, a in self.axes(in_place=True)), default=None)

    def step_tokens(self, known: Sizes) -> int:
        return 1 if self.length_symbol else sizes.shape(self.tokens, known)[1]

    def shape(self, value: Value, known: Sizes, new: int, past: int) -> list[int]:
        """Return an input's shape in a call with `new` tokens, after `past` ones."""
        growing = {cache.name: axis for cache, axis in self.axes(in_place=False)}
        bound = dict.fromkeys(self.depth_symbols, past)
        shape = sizes.shape(value, {**known, **bound, self.length_symbol or "": new})
        free, last = value.free_axes(), len(shape) - 1
        if value.name in growing:
            shape[growing[value.name]] = past
        elif value in self.masks and last in free:
            shape[last] = past + new if growing else self.capacity(known) or 0
            if last > 1 and last - 1 in free:
                shape[last - 1] = new
        elif "position" in value.name.lower() and last in free:
            shape[last] = new
        return shape

    def varying(self, value: Value, known: Sizes) -> list[str | None]:
        """For each axis that changes from call to call, its size as a sum such as `past+1`."""
        length, cache = self.length_symbol or "", next(iter(self.depth_symbols), "")
        names = (
            length if length.isidentifier() else "new_tokens",
            cache if cache.isidentifier() else "past_tokens",
        )
        new = self.step_tokens(known)
        more = new + bool(length)
        calls = (self.shape(value, known, *call) for call in ((new, 0), (more, 0), (new, 1)))
        sums: list[str | None] = []
        for size, *grown in zip(*calls, strict=True):
            slopes = [each - size for each in grown]
            terms = [n if s == 1 else f"{s}*{n}" for s, n in zip(slopes, names, strict=True) if s]
            rest = size - slopes[0] * new
            sums.append("+".join(terms) + (f"{rest:+}" if rest else "") if terms else None)
        return sums


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _slot(name: str) -> tuple[str, ...]:
    """Return a name without `past` or `present`, which leaves the layer, and key or value."""
    text = " ".join(word for word in _words(name) if word not in _MARKERS)
    words = re.sub(r"\b(key values|kv)\b", "", text).split()
    return tuple(sorted({"k": "key", "v": "value"}.get(word, word) for word in words))


def _token_axis(value: Value, tokens: Value) -> int | None:
    free = [axis for axis in value.free_axes() if value.symbol(axis) != tokens.symbol(0)]
    named = [axis for axis in free if re.search("past|seq|len", str((value.declared or [])[axis]))]
    return next(iter(named or [axis for axis in reversed(free) if axis]), None)


def _converts(node: FlatNode, position: int) -> bool:
    return node.op in CONVERSIONS and position == 0


def _output_of(graph: Graph, name: str) -> int | None:
    """The index of the model's output that this value is."""
    later = (n.outputs[0] for n, p in graph.uses(name, _converts) if _converts(n, p))
    return next((graph.outputs.index(n) for n in (name, *later) if n in graph.outputs), None)


def _written_axis(node: FlatNode, value: Value, tokens: Value) -> int:
    rank = len(value.declared or ())
    if node.op == "ScatterND":
        return _token_axis(value, tokens) or max(rank - 2, 0)
    return int(node.attribute("axis", -2 if node.op == "TensorScatter" else 0) % rank)


def _by_graph(graph: Graph, value: Value, tokens: Value, outputs: list[Value]) -> Link | None:
    rank = len(value.declared or ())
    for node, position in graph.uses(value.name, _converts):
        becomes = CACHES.get((node.domain, node.op), {}).get(position)
        result = node.outputs[becomes or 0 :][:1]
        if not result or (output := _output_of(graph, result[0])) is None:
            continue
        if node.op in _WRITERS and position == 0:
            return Link(value, output, _written_axis(node, value, tokens), in_place=True)
        if becomes or (node.op == "Concat" and position == 0):
            axis = node.attribute("axis", -2) % rank
            if axis in value.free_axes():
                return Link(value, output, axis)
            if becomes and (outputs[output].declared or [])[axis:] == (value.declared or [])[axis:]:
                return Link(value, output, axis, in_place=True)
    return None


def _by_name(graph: Graph, value: Value, tokens: Value, outputs: list[Value]) -> Link | None:
    words = set(_words(value.name))
    for index, output in enumerate(outputs if words & {"past", "cache"} else ()):
        marked = _MARKERS.intersection(_words(output.name)) - {"out", "output"}
        if marked and _slot(output.name) == _slot(value.name):
            axis = None if words & {"encoder", "cross"} else _token_axis(value, tokens)
            readers = {node.op for node, _ in graph.uses(value.name)}
            grows = "Concat" in readers or not readers & {*_WRITERS, "Where", "Mul", "Add"}
            return Link(value, index, axis, in_place=not grows)
    return None


def _tokens(graph: Graph, inputs: list[Value]) -> Value | None:
    rows = [value for value in inputs if len(value.declared or ()) in (2, 3)]
    named = [value for value in rows if _TOKENS.match(value.name.lower())]
    integers = [v for v in rows if v.is_integer and not re.search("mask|pos", v.name.lower())]
    integers.sort(key=lambda value: not roles.table_rows(graph, value.name))
    return next(iter(named or integers), None)


def _covers_tokens(graph: Graph, value: Value) -> bool:
    if "encoder" in value.name.lower():
        return False
    reached = {reach.node.op for reach in roles.reaches(graph, value.name)}
    return roles.is_mask(graph, value) or (value.is_float and "Softmax" in reached)


def recognize(graph: Graph, inputs: list[Value], outputs: list[Value]) -> Decoder | None:
    tensors = [value for value in inputs if value.kind == "tensor" and value.declared]
    if not (tokens := _tokens(graph, tensors)):
        return None
    links, masks = [], []
    for value in (each for each in tensors if each != tokens):
        is_cache = len(value.declared or ()) > 2 or value.is_float
        link = _by_graph(graph, value, tokens, outputs) if is_cache else None
        if link := link or _by_name(graph, value, tokens, outputs):
            links.append(link)
        elif _covers_tokens(graph, value):
            masks.append(value)
    return Decoder(tokens, links, masks) if any(k.axis is not None for k in links) else None

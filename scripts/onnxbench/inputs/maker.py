"""Inputs for any model. They are made once and stored, so all rivals get the same.

An input is what the user gave (given.py), or what the graph says that it means (steering.py),
or else drawn (drawing.py). Its shape is as set, or as the graph demands (joined_sizes.py), or else
guessed (sizes.py).
"""

from __future__ import annotations

import copy
import dataclasses
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from onnxbench.errors import Refused
from onnxbench.graph import folding, shapes, signature
from onnxbench.graph.flat import Graph
from onnxbench.graph.shapes import FedShapes
from onnxbench.graph.signature import Value
from onnxbench.inputs import decoder, given, roles, sizes
from onnxbench.inputs.joined_sizes import Settler
from onnxbench.inputs.sizes import Rung, Sizes

if TYPE_CHECKING:
    from onnxbench.contracts.reference import FeedSettings

_FED_TYPES = re.compile(r"bool|object|u?int(8|16|32|64)|float(16|32|64)|bfloat16|complex(64|128)")


@dataclass(frozen=True)
class Sizing:
    """A size for every symbol."""

    known: Sizes
    guessed: list[str]


class Maker:
    """Knows one model's inputs and their shapes, under the user's settings."""

    def __init__(self, path: str, feed: FeedSettings, held: given.Given | None = None) -> None:
        """`held` are inputs to take as they are, in place of the file that `feed` may name."""
        model = signature.read(path)
        required, optional = signature.inputs(model), signature.defaults(model)
        self.feed, self.graph = feed, Graph(model, path)
        self.outputs = signature.outputs(model)
        self.settable = {value.name: value.dtype for value in (*required, *optional)}
        self.required, self.optional = required, optional
        self._take(held or (given.read(feed["file"], required, optional) if feed["file"] else {}))

    def given_other(self, held: given.Given, feed: FeedSettings) -> Maker:
        """Return a maker for another request, without reading the model again."""
        other = copy.copy(self)
        other.feed = feed
        other._take(held)
        return other

    def _take(self, held: given.Given) -> None:
        texts = self.feed.get("values", {})
        named = {*held, *texts, *self.feed["ranges"]}
        self.declared = self.required + [value for value in self.optional if value.name in named]
        self.values = {
            v.name: given.parse(texts[v.name], v) for v in self.declared if v.name in texts
        }
        self.given = {name: each for name, each in held.items() if name not in self.values}
        self.inputs = [self._with_rank(value) for value in self.declared]
        self.decoder = decoder.recognize(self.graph, self.inputs, self.outputs)
        self.driven = self.decoder.driven_symbols if self.decoder else set()
        self.symbols = [name for name in sizes.symbols(self.inputs) if name not in self.driven]
        self.set_sizes = self._set_sizes()
        self.needed_tokens = 0
        self.context_tokens = self._set_decoder_sizes(self.decoder) if self.decoder else 0
        for name, items in self.values.items():
            given.spread(items, self.shapes(self.first_guess()).get(name, []), name)

    def _with_rank(self, value: Value) -> Value:
        if value.declared is not None:
            return value
        held = self.given.get(value.name)
        if isinstance(held, np.ndarray):
            return dataclasses.replace(value, declared=[None] * held.ndim)
        return dataclasses.replace(
            value, declared=[None] * roles.likely_rank(self.graph, value.name)
        )

    def _set_sizes(self) -> Sizes:
        """Return the sizes from `dims` and the given inputs, where one name may have two sizes."""
        seen: dict[str, list[int]] = {}
        for value in self.inputs:
            held, free = self.given.get(value.name), value.free_axes()
            if isinstance(held, np.ndarray):
                for axis in free:
                    seen.setdefault(value.symbol(axis), []).append(held.shape[axis])
            if value.declared and len(value.declared) - 1 in free and value.name in self.values:
                count = self.values[value.name].size
                seen.setdefault(value.symbol(free[-1]), []).extend([count] if count > 1 else [])
        seen = {name: found for name, found in seen.items() if found}
        for name, size in self.feed["dims"].items():
            if size not in seen.get(name, [size]):
                raise Refused(
                    f"{self.feed['file'] or '--value'} makes {name} {seen[name][0]}, but `dims` "
                    f"makes it {size}. Make them agree."
                )
        return {name: found[0] for name, found in seen.items()} | self.feed["dims"]

    def _set_decoder_sizes(self, found: decoder.Decoder) -> int:
        """Set the dimensions that count tokens. Returns how many the cache starts with."""
        known = self.set_sizes
        depths = {known[name] for name in found.depth_symbols if name in known}
        depths |= {self.feed.get("context_tokens", 0)} - {0}
        if len(depths) > 1:
            raise Refused(
                f"the cache cannot start with both {min(depths)} and {max(depths)} tokens. Set "
                "only one of `context_tokens`, the cache's dimension and a cache in `inputs`."
            )
        depth = max(depths, default=0)
        known |= dict.fromkeys([*found.depth_symbols, *self.driven], depth)
        if found.length_symbol:
            known.setdefault(found.length_symbol, self.feed.get("prefill_tokens", 1))
        prompt = self.prompt_tokens(self.first_guess())
        steps = self.feed.get("decode_tokens", 0) * found.step_tokens(self.first_guess())
        self.needed_tokens = depth + prompt + steps
        for value, axis in found.axes(in_place=True):
            room = sizes.shape(value, self.first_guess())[axis]
            is_open = axis in value.free_axes() and value.symbol(axis) not in known
            if depth >= room and not is_open:
                raise Refused(
                    f"'{value.name}' holds {room} tokens, so `context_tokens` must be below that."
                )
        return depth

    def obstacle(self) -> str | None:
        """Say why no inputs can be made, or return None."""
        for value in self.inputs:
            if value.kind == "other" or not _FED_TYPES.fullmatch(value.dtype):
                return (
                    f"input '{value.name}' has a type that NumPy cannot feed {value.dtype}".strip()
                )
        return None

    def batch_symbol(self) -> str | None:
        """The dimension that counts the items of a call: so named, or else a first axis."""
        places = sizes.symbols(self.inputs)
        first = (
            n
            for n in self.symbols
            if not places[n][1] and not sizes.LENGTH.search(n.split(":")[-1])
        )
        return next(filter(sizes.is_batch, self.symbols), None) or next(first, None)

    def prompt_tokens(self, known: Sizes) -> int:
        assert self.decoder
        return sizes.shape(self.decoder.tokens, known)[1]

    def shape(self, value: Value, known: Sizes) -> list[int]:
        """Return an input's shape in the first call."""
        if isinstance(held := self.given.get(value.name), np.ndarray):
            return list(held.shape)
        if self.decoder:
            return self.decoder.shape(value, known, self.prompt_tokens(known), self.context_tokens)
        return sizes.shape(value, known)

    def shapes(self, known: Sizes) -> FedShapes:
        return {v.name: self.shape(v, known) for v in self.inputs if v.kind == "tensor"}

    def nbytes(self, known: Sizes) -> int:
        fed = (value for value in self.inputs if _FED_TYPES.fullmatch(value.dtype))
        return sum(math.prod(self.shape(v, known)) * np.dtype(v.dtype).itemsize for v in fed)

    def first_guess(self) -> Sizes:
        """Guess the sizes from their names alone, which is quick."""
        return sizes.guess(self.inputs, self.set_sizes, sizes.RUNGS[0], {})

    def _settler(self, rung: Rung) -> Settler:
        """Return a settler. A cache of free capacity gets room for all calls, which is a guess."""
        caches = self.decoder.axes(in_place=True) if self.decoder else []
        free = [v.symbol(a) for v, a in caches if a in v.free_axes()]
        room = {n: max(self.needed_tokens, rung[0]) for n in free if n not in self.set_sizes}
        settler = Settler(self.graph, self.inputs, room | self.set_sizes, rung, self.shapes)
        settler.still_guessed.update(room)
        return settler

    def sizings(self) -> Iterator[Sizing]:
        """Yield the sizings, the likeliest first. Later ones are for a model that declines it."""
        folding.precompute_pads(self.graph)
        first = self._settler(sizes.RUNGS[0])
        known = first.settle()
        yield Sizing(known, first.guessed())
        if self.decoder and self.context_tokens:
            length = self.decoder.length_symbol
            if length and length not in self.feed["dims"]:  # some take one token after a cache
                yield Sizing({**known, length: 1}, first.guessed())
        free = [name for name in self.symbols if name not in self.set_sizes]
        if not free:
            return
        tries = {n: first.sizes((n, n)) for n in shapes.EXTENTS}
        by_extent = {n: self.shapes(each) for n, each in tries.items()}
        if extent := shapes.fitting_extent(self.graph, self.shapes(known), by_extent):
            yield Sizing(tries[extent], first.guessed())
        yield Sizing(self.first_guess(), free)
        widths = (size for shape in self.graph.weights.values() for size in shape if size > 1)
        common = list(dict.fromkeys(widths))[:4]
        for rung in (*sizes.RUNGS[1:], *((size, size) for size in common)):
            settler = self._settler(rung)
            yield Sizing(settler.settle(), settler.guessed())
        for size in (16, 128, 2, *common):
            yield Sizing(sizes.with_totals(dict.fromkeys(free, size), self.set_sizes), free)

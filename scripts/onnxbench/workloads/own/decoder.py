"""Recognize a decoder with a KV cache by the names that the common exporters use."""

from __future__ import annotations

import re
from dataclasses import dataclass

from onnxbench.workloads.own import sizes
from onnxbench.workloads.own.signature import Value

_MARKERS = {"past", "present", "cache", "new", "next", "updated", "in", "input", "out", "output"}
_TOKENS = re.compile(r"^(decoder_)?(input_?ids?|tokens?|token_ids|ids|inputs?_embeds)$")


@dataclass(frozen=True)
class Link:
    """A cache input, and the output that becomes its next value."""

    input: Value
    output: int
    axis: int | None
    """The axis that grows with each token. None for a cache of an encoder's output."""


@dataclass(frozen=True)
class Decoder:
    tokens: Value
    links: list[Link]

    @property
    def length_symbol(self) -> str | None:
        """The dimension that counts the tokens of one call, unless the model fixes it."""
        return self.tokens.symbol(1) if 1 in self.tokens.free_axes() else None

    def driven_symbols(self, inputs: list[Value]) -> set[str]:
        """The dimensions that follow from the cache's length, and so cannot be set."""
        names = {link.input.symbol(link.axis) for link in self.links if link.axis is not None}
        names |= {v.symbol(a) for v in inputs if _is_mask(v) for a in v.free_axes()[-1:] if a}
        return names - {self.length_symbol or ""}

    def shape(self, value: Value, known: dict[str, int], new: int, past: int) -> list[int]:
        """An input's shape in a call with `new` tokens, after `past` ones."""
        growing = {link.input.name: link.axis for link in self.links if link.axis is not None}
        bound = {link.input.symbol(a): past for link in self.links if (a := link.axis) is not None}
        shape = sizes.shape(value, {**known, **bound, self.length_symbol or "": new})
        free, last = value.free_axes(), len(shape) - 1
        if value.name in growing:
            shape[growing[value.name]] = past
        elif _is_mask(value) and last in free:
            shape[last] = past + new
            if last > 1 and last - 1 in free:
                shape[last - 1] = new
        elif "position" in value.name.lower() and last in free:
            shape[last] = new
        return shape

    def varying(self, value: Value, known: dict[str, int]) -> list[str | None]:
        """For each axis that changes from call to call, its size as a sum such as `past+1`."""
        cache = next(k.input.symbol(k.axis) for k in self.links if k.axis is not None)
        length = self.length_symbol or ""
        names = (
            length if length.isidentifier() else "new_tokens",
            cache if cache.isidentifier() and cache != length else "past_tokens",
        )
        # A model that fixes its number of tokens has no symbol for it.
        new, more = (1, 2) if length else (sizes.shape(self.tokens, known)[1],) * 2
        calls = (self.shape(value, known, *call) for call in ((new, 0), (more, 0), (new, 1)))
        sums: list[str | None] = []
        for size, *grown in zip(*calls, strict=True):
            slopes = [each - size for each in grown]
            terms = [n if s == 1 else f"{s}*{n}" for s, n in zip(slopes, names, strict=True) if s]
            rest = size - slopes[0] * new
            sums.append("+".join(terms) + (f"{rest:+}" if rest else "") if terms else None)
        return sums


def _is_mask(value: Value) -> bool:
    return "mask" in value.name.lower() and "encoder" not in value.name.lower()


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _slot(name: str) -> tuple[str, ...]:
    """What is left of a name without `past` or `present`: the layer, and key or value."""
    text = " ".join(word for word in _words(name) if word not in _MARKERS)
    words = re.sub(r"\b(key values|kv)\b", "", text).split()
    return tuple(sorted({"k": "key", "v": "value"}.get(word, word) for word in words))


def _growing_axis(value: Value, tokens: Value) -> int | None:
    free = [axis for axis in value.free_axes() if value.symbol(axis) != tokens.symbol(0)]
    named = [axis for axis in free if re.search("past|seq|len", str((value.declared or [])[axis]))]
    return next(iter(named or [axis for axis in reversed(free) if axis]), None)


def recognize(inputs: list[Value], outputs: list[Value]) -> Decoder | None:
    tensors = [value for value in inputs if value.kind == "tensor" and value.declared]
    rows = [value for value in tensors if len(value.declared or ()) in (2, 3)]
    named = [value for value in rows if _TOKENS.match(value.name.lower())]
    integers = [v for v in rows if "int" in v.dtype and not re.search("mask|pos", v.name.lower())]
    tokens = next(iter(named or integers), None)
    if tokens is None:
        return None
    presents = {
        _slot(value.name): index
        for index, value in enumerate(outputs)
        if _MARKERS.intersection(_words(value.name)) - {"out", "output"}
    }
    links = []
    for value in tensors:
        words = _words(value.name)
        if {"past", "cache"}.intersection(words) and _slot(value.name) in presents:
            axis = (
                None if {"encoder", "cross"}.intersection(words) else _growing_axis(value, tokens)
            )
            links.append(Link(value, presents[_slot(value.name)], axis))
    return Decoder(tokens, links) if any(link.axis is not None for link in links) else None

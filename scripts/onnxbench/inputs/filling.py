"""Fill a model's inputs with values: for one call and, for a decoder, for each of its steps."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Array, Value
from onnxbench.inputs import drawing, given, roles, steering
from onnxbench.inputs.maker import Maker, Sizing

Fed = Array | list[Array] | dict[str | int, object]
Feeds = dict[str, Fed]
_SEQUENCE_ITEMS = 3
_HIDDEN = -1e4
_CONTEXT_TOKENS_A_CALL = 256
_MOST_CONTEXT_CALLS, _MOST_CONTEXT_BYTES = 2**13, 2**29
_NAMED_PAST = re.compile(r"pos|offset|past|start|step|index|idx", re.IGNORECASE)
_NAMED_TOTAL = re.compile(r"total|len", re.IGNORECASE)


@dataclass(frozen=True)
class Attempt:
    """One way to feed a model. Only the first is tried, unless the reference objects."""

    sizing: Sizing
    integers: str = "usual"
    """Or `ones` or `zeros` for data, `larger` for guessed sizes, or `all ones` or `all zeros`."""
    inverted: frozenset[str] = frozenset()
    """The masks in which 1 means "ignore"."""


class Filler:
    def __init__(self, maker: Maker, attempt: Attempt) -> None:
        self.maker, self.attempt, self.graph = maker, attempt, maker.graph
        self.known, self.decoder = attempt.sizing.known, maker.decoder
        self.caches = {link.input.name for link in self.decoder.links} if self.decoder else set()
        self.guessed: dict[str, str] = {}
        """The inputs whose values may set the work but were guessed, as `--value` takes them."""
        self.masks: list[str] = []
        self._offsets: dict[tuple[str, int], int | None] = {}
        self._evaluator = self._evaluator_for(maker.shapes(self.known))
        self._choices: dict[str, steering.SteeringValue | None] = {}
        new = maker.prompt_tokens(self.known) if self.decoder else 0
        self.feeds: Feeds = {
            value.name: maker.given[value.name]
            if value.name in maker.given
            else self._make(value, maker.shape(value, self.known), new, maker.context_tokens)
            for value in maker.inputs
        }
        count = maker.feed.get("decode_tokens", 0) if self.decoder else 0
        self.steps = [self._step(index) for index in range(count)]
        """The feeds of each step. They lack the cache, which comes from the prompt."""

    def _evaluator_for(self, fed: dict[str, list[int]]) -> Evaluator:
        known = {n: a for n, a in self.maker.given.items() if isinstance(a, np.ndarray)}
        known |= {n: given.spread(a, fed[n], n) for n, a in self.maker.values.items()}
        return Evaluator(self.graph, fed, known)

    def _step(self, index: int) -> Feeds:
        assert self.decoder
        new, depth = self.decoder.step_tokens(self.known), self.maker.context_tokens
        # An encoder's cache comes from the prompt, unless that already has a cache.
        fed_back = {k.input.name for k in self.decoder.links if k.axis is not None or not depth}
        past = depth + self.maker.prompt_tokens(self.known) + index * new
        step = self._call(new, past, index + 1, fed_back)
        tokens = self.maker.given.get(self.decoder.tokens.name)
        if isinstance(tokens, np.ndarray) and tokens.size:  # the user's text, a step at a time
            places = np.arange(index * new, (index + 1) * new)
            step[self.decoder.tokens.name] = tokens.take(places, axis=1, mode="wrap")
        return step

    def context(self) -> list[Feeds] | None:
        """Return the calls that take an empty cache to its depth, or None if they are too many.

        Only the first has the cache.
        """
        assert self.decoder
        calls: list[Feeds] = []
        past = nbytes = 0
        while past < self.maker.context_tokens:
            new = self.decoder.step_tokens(self.known)
            # Some models take only one token after a cache, and their prompt is then one too.
            if self.decoder.length_symbol and (
                not past or self.maker.prompt_tokens(self.known) > 1
            ):
                new = min(_CONTEXT_TOKENS_A_CALL, self.maker.context_tokens - past)
            calls.append(self._call(new, past, 2**31 + past, self.caches if past else set()))
            past += new
            made = (fed for name, fed in calls[-1].items() if fed is not self.feeds[name])
            nbytes += sum(fed.nbytes for fed in made if isinstance(fed, np.ndarray))
            if len(calls) > _MOST_CONTEXT_CALLS or nbytes > _MOST_CONTEXT_BYTES:
                return None
        for value, _ in self.decoder.axes(in_place=True):
            calls[0][value.name] = np.zeros(self.maker.shape(value, self.known), value.dtype)
        return calls

    def _call(self, new: int, past: int, number: int, fed_back: set[str]) -> Feeds:
        """Return a later call's inputs, without `fed_back`. `number` seeds those that change."""
        assert self.decoder
        call: Feeds = {}
        for value in (each for each in self.maker.inputs if each.name not in fed_back):
            shape, first = self.decoder.shape(value, self.known, new, past), self.feeds[value.name]
            moves = value in (self.decoder.tokens, *self.decoder.masks) or (
                not value.is_float and self._follows_tokens(value, new, past)
            )
            same = not moves and (not isinstance(first, np.ndarray) or list(first.shape) == shape)
            call[value.name] = first if same else self._make(value, shape, new, past, number)
        return call

    def _follows_tokens(self, value: Value, new: int, past: int) -> bool:
        named = drawing.NAMED_POSITION.search(value.name) or self._is_cache_switch(value)
        return bool(named) or self._offset(value, new, past) is not None

    def _is_cache_switch(self, value: Value) -> bool:
        return value.dtype == "bool" and bool(re.search("cache|past", value.name.lower()))

    def _offset(self, value: Value, new: int, past: int) -> int | None:
        """If a decoder's input counts tokens: how far it is ahead of those in the cache."""
        assert self.decoder
        if not value.is_integer or value in (self.decoder.tokens, *self.decoder.masks):
            return None
        if (value.name, new) not in self._offsets:
            # With an empty cache, too many sums give the same number.
            shape, known, past = self.decoder.shape, self.known, past + 5
            fed = {v.name: shape(v, known, new, past) for v in self.maker.inputs}
            offset = steering.counter_offset(self._evaluator_for(fed), value, past, new)
            if offset is None and len(value.declared or ()) < 3:
                is_total = "total" in value.name.lower()
                if _NAMED_PAST.search(value.name) and not is_total:
                    offset = 0
                elif _NAMED_TOTAL.search(value.name) and not self._choice(value):
                    offset = new
            self._offsets[value.name, new] = offset
        return self._offsets[value.name, new]

    def _choice(self, value: Value) -> steering.SteeringValue | None:
        if value.name not in self._choices:
            can_steer = value.kind == "tensor" and value.name not in self.caches
            self._choices[value.name] = (
                steering.choose(self._evaluator, value, self.maker.inputs) if can_steer else None
            )
        return self._choices[value.name]

    def _of_decoder(self, value: Value, shape: list[int], new: int, past: int) -> ArrayLike | None:
        assert self.decoder
        if capacity := self.decoder.capacity(self.known):
            past = max(min(past, capacity - new), 0)  # a full cache takes its last place again
        if value in self.decoder.masks and shape:
            if len(shape) > 2:
                seen = np.tri(shape[-2], shape[-1], past + new - shape[-2])
                return (1 - seen) * _HIDDEN if value.is_float else self._mask(value, seen)
            return self._mask(value, np.arange(shape[-1]) < past + new)
        if self._is_cache_switch(value):
            return past > 0
        if (offset := self._offset(value, new, past)) is None:
            return None
        is_per_token = shape[-1:] == [new] and (
            len(shape) > 1 or value.symbol(0) != self.decoder.tokens.symbol(0)
        )
        count = past + offset + (np.arange(new) if is_per_token else 0)
        return count % (roles.table_rows(self.graph, value.name) or 2**31)

    def _mask(self, value: Value, counts: ArrayLike) -> ArrayLike:
        if value.name not in self.masks:
            self.masks.append(value.name)
        return np.logical_xor(counts, value.name in self.attempt.inverted)

    def _chosen(
        self, value: Value, shape: list[int], new: int, past: int
    ) -> tuple[ArrayLike | None, bool]:
        """Return an input's required value, or None if it is data, and whether that is a guess."""
        if self.decoder and (meant := self._of_decoder(value, shape, new, past)) is not None:
            return meant, False
        choice, mode = self._choice(value), self.attempt.integers
        is_setting = choice and len(shape) < 2 and steering.is_small(value, self._evaluator.fed)
        if value.dtype != "object" and roles.is_mask(self.graph, value) and not is_setting:
            counts = choice is None or choice.value != 0
            return self._mask(value, counts), bool(choice and choice.guessed and not counts)
        is_open = mode.startswith("all") or not choice
        if mode.endswith(("ones", "zeros")) and value.is_integer and is_open:
            return (
                (None, False) if drawing.NAMED_TYPE.search(value.name) else ("ones" in mode, True)
            )
        if choice is None:
            return None, False
        if mode == "larger" and choice.is_extent and not value.is_float:
            count = shape[-1] if shape else 1  # at most two sides, or it could take all memory
            return np.squeeze(
                np.where(np.arange(count) < count - 2, 1, steering.LARGER_EXTENT)
            ), True
        fits = np.size(choice.value) in (1, *shape[-1:])
        return np.squeeze(choice.value) if fits else 1, choice.guessed or not fits

    def _make(self, value: Value, shape: list[int], new: int, past: int, call: int = 0) -> Fed:
        name, feed = value.name, self.maker.feed
        if name in self.maker.values:
            return given.spread(self.maker.values[name], shape, name)
        random = np.random.default_rng([feed["seed"], zlib.crc32(name.encode()), call])
        bounds = feed["ranges"].get(name)
        chosen, is_guess = (None, False) if bounds else self._chosen(value, shape, new, past)

        def tensor() -> Array:
            if bounds:
                items = drawing.within(self._evaluator, bounds, value, shape, random)
            else:
                items = (
                    drawing.draw(self._evaluator, value, shape, random, past)
                    if chosen is None
                    else chosen
                )
            return np.broadcast_to(items, shape).astype(value.dtype, order="C")

        if value.kind == "map":
            keys = roles.vocabulary(self.graph, name, strings=True)
            return {k: tensor().item() for k in keys or roles.vocabulary(self.graph, name, False)}
        if value.kind == "sequence":
            return [tensor() for _ in range(_SEQUENCE_ITEMS)]
        array = tensor()
        if chosen is not None and not call:
            self._evaluator.known[name] = array
        if is_guess and array.size:
            self.guessed.setdefault(name, given.spelt(array))
        return array

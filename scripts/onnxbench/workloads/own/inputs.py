"""Seeded inputs for any model. They are made once and stored, so all rivals get the same."""

from __future__ import annotations

import dataclasses
import math
import re
import zipfile
import zlib
from typing import Any

import numpy as np

from onnxbench.errors import Refused, unknown
from onnxbench.records import Json
from onnxbench.workloads.own import decoder, fitting, signature, sizes
from onnxbench.workloads.own.graph_hints import Hints
from onnxbench.workloads.own.intake import MAX_INPUT_BYTES
from onnxbench.workloads.own.signature import Value

_SEQUENCE_ITEMS = 3
_WORDS = ["alpha", "beta", "gamma", "delta"]
_FACTORS = re.compile(r"speed|scale|temperature|penalty")
_NUMPY_TYPES = re.compile(r"bool|object|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)")


def read_npz(path: str, inputs: list[Value]) -> dict[str, Any]:
    """The user's own inputs, checked against the model's and converted to its types."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_INPUT_BYTES:
                raise Refused(f"{path} holds over 4 GiB, the limit on inputs. Use smaller ones.")
        with np.load(path) as content:
            arrays = {name: np.asarray(content[name]) for name in content.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Refused(
            f"{path} cannot be read as an .npz file ({error}). Write it with numpy.savez."
        ) from None
    by_name = {value.name: value for value in inputs if value.kind == "tensor"}
    for name, array in arrays.items():
        if name not in by_name:
            raise Refused(f"{path}: {unknown('input', name, list(by_name))}")
        declared, dtype = by_name[name].declared, by_name[name].dtype
        if declared is not None and (
            len(declared) != array.ndim
            or any(
                isinstance(d, int) and d != n for d, n in zip(declared, array.shape, strict=True)
            )
        ):
            raise Refused(f"{path}: '{name}' has shape {array.shape}; the model takes {declared}.")
        is_text = array.dtype.kind in "US"
        if is_text != (dtype == "object") or (array.dtype.kind == "f" and "float" not in dtype):
            raise Refused(f"{path}: '{name}' has type {array.dtype}; the model takes {dtype}.")
        arrays[name] = (array.astype(str) if is_text else array).astype(dtype)
    return arrays


class Maker:
    """Makes the inputs of one model. `feed` has `seed`, `dims`, `ranges`, `file` and tokens."""

    def __init__(self, path: str, feed: Json) -> None:
        model = signature.read(path)
        self.feed, self.hints = feed, Hints(model)
        self.declared, self.outputs = signature.inputs(model), signature.outputs(model)
        self.given = read_npz(feed["file"], self.declared) if feed["file"] else {}
        self.inputs = [self._with_rank(value) for value in self.declared]
        self.decoder = decoder.recognize(self.inputs, self.outputs)
        self.driven = self.decoder.driven_symbols(self.inputs) if self.decoder else set()
        self.symbols = [name for name in sizes.symbols(self.inputs) if name not in self.driven]
        self.set_sizes = {**feed["dims"], **self._sizes_of_given()}
        if self.decoder and self.decoder.length_symbol:
            self.set_sizes.setdefault(self.decoder.length_symbol, feed["prefill_tokens"])

    def _with_rank(self, value: Value) -> Value:
        if value.declared is not None:
            return value
        given = self.given.get(value.name)
        rank = self.hints.likely_rank(value.name) if given is None else given.ndim
        return dataclasses.replace(value, declared=[None] * rank)

    def _sizes_of_given(self) -> dict[str, int]:
        found = dict(self.feed["dims"])
        for value in self.inputs:
            for axis in value.free_axes() if value.name in self.given else ():
                name, size = value.symbol(axis), self.given[value.name].shape[axis]
                if found.setdefault(name, size) != size:
                    raise Refused(
                        f"{self.feed['file']}: '{value.name}' makes {name} {size}, but `dims` or "
                        f"another input makes it {found[name]}. Make them agree."
                    )
        return found

    def obstacle(self) -> str | None:
        for value in self.inputs:
            if value.kind == "other" or not _NUMPY_TYPES.fullmatch(value.dtype):
                return (
                    f"input '{value.name}' has a type that NumPy cannot feed {value.dtype}".strip()
                )
        return None

    def ladder(self) -> list[dict[str, int]]:
        return sizes.ladder(self.inputs, self.set_sizes, self.hints)

    def fitted(self, failed: dict[str, int]) -> list[dict[str, int]]:
        """Sizes that shape inference accepts, where it rejects those that failed."""
        if set(self.symbols) <= self.set_sizes.keys():
            return []

        def shapes(known: dict[str, int]) -> fitting.Shapes:
            return {v.name: self.shape(v, known) for v in self.inputs if v.kind == "tensor"}

        arguments = (self.inputs, self.set_sizes, self.hints)
        tries = {n: sizes.at_rung(*arguments, (n, n)) for n in fitting.EXTENTS}
        by_extent = {n: shapes(known) for n, known in tries.items()}
        found = fitting.extent(self.hints.model, shapes(failed), by_extent)
        return [tries[found]] if found else []

    def guesses_integers(self) -> bool:
        return any("int" in v.dtype and v.name not in self.given for v in self.inputs)

    def prefill_length(self, known: dict[str, int]) -> int:
        assert self.decoder
        return sizes.shape(self.decoder.tokens, known)[1]

    def shape(self, value: Value, known: dict[str, int]) -> list[int]:
        if value.name in self.given:
            return list(self.given[value.name].shape)
        if self.decoder:
            return self.decoder.shape(value, known, self.prefill_length(known), 0)
        return sizes.shape(value, known)

    def nbytes(self, known: dict[str, int]) -> int:
        fed = (value for value in self.inputs if _NUMPY_TYPES.fullmatch(value.dtype))
        return sum(math.prod(self.shape(v, known)) * np.dtype(v.dtype).itemsize for v in fed)

    def _integers(self, value: Value, shape: list[int], random: Any, mode: str, past: int) -> Any:
        name, rows = value.name.lower(), self.hints.table_rows(value.name)
        if re.search("type_id|token_type|segment", name):
            return np.zeros(shape)
        if re.search("position|pos_id", name) and shape and mode == "usual":
            return np.broadcast_to((past + np.arange(shape[-1])) % (rows or 2**31), shape)
        if mode != "usual":
            return np.full(shape, mode == "ones")
        if known := self.hints.vocabulary(value.name, strings=False):
            return random.choice(known, shape)
        if rows or value.dtype in ("uint8", "int8"):
            return random.integers(0, min(rows or 256, np.iinfo(value.dtype).max), shape)
        return random.integers(0, 2, shape) if math.prod(shape) > 4 else np.ones(shape)

    def _values(self, value: Value, shape: list[int], random: Any, mode: str, past: int) -> Any:
        name, is_float = value.name.lower(), value.dtype.startswith(("float", "complex"))
        if bounds := self.feed["ranges"].get(value.name):
            if is_float:
                return random.uniform(*bounds, shape)
            return random.integers(math.ceil(bounds[0]), math.floor(bounds[1]) + 1, shape)
        if value.dtype == "object":
            return random.choice(self.hints.vocabulary(value.name, strings=True) or _WORDS, shape)
        if "mask" in name:
            if self.decoder and len(shape) > 2:
                seen = np.broadcast_to(np.tri(shape[-2], shape[-1], past), shape)
                return (1 - seen) * -1e4 if is_float else seen
            return np.ones(shape)
        if value.dtype == "bool":
            if "use_cache" in name:
                return np.full(shape, past > 0)
            if re.search("train|learning_phase", name):
                return np.zeros(shape)
            return random.random(shape) < 0.5 if math.prod(shape) > 1 else np.ones(shape)
        if is_float and math.prod(shape) <= 5 and _FACTORS.search(name):
            return np.ones(shape)  # a drawn `speed` would stretch the work at random
        # Floats are positive, which Log, Sqrt and Div accept.
        if is_float:
            return random.uniform(0.01, 1, shape)
        return self._integers(value, shape, random, mode, past)

    def _make(self, value: Value, shape: list[int], mode: str, step: int | None = None) -> Any:
        name = zlib.crc32(value.name.encode())
        random = np.random.default_rng([self.feed["seed"], name, 0 if step is None else step + 1])

        def tensor() -> Any:
            return np.array(self._values(value, shape, random, mode, step or 0), value.dtype)

        if value.kind == "map":
            known = self.hints.vocabulary
            keys = known(value.name, strings=True) or known(value.name, strings=False)
            return {key: tensor().item() for key in keys}
        return [tensor() for _ in range(_SEQUENCE_ITEMS)] if value.kind == "sequence" else tensor()

    def make(self, known: dict[str, int], mode: str = "usual") -> Json:
        """`feeds` for one run, and for a decoder `steps`. `mode` may force `ones` or `zeros`."""
        feeds = {
            value.name: self.given[value.name]
            if value.name in self.given
            else self._make(value, self.shape(value, known), mode)
            for value in self.inputs
        }
        feeds |= self._lengths(known) if mode == "usual" else {}
        count = self.feed["decode_tokens"] if self.decoder else 0
        return {"feeds": feeds, "steps": [self._step(feeds, known, mode, n) for n in range(count)]}

    def _lengths(self, known: dict[str, int]) -> Json:
        """An input such as `input_lengths` says how much of a padded one counts: all of it."""
        padded = [v for v in self.inputs if v.kind == "tensor" and len(v.declared or ()) > 1]
        extents = [self.shape(v, known)[axis] for v in padded for axis in v.free_axes() if axis]
        return {
            value.name: np.full(self.shape(value, known), extents[0], value.dtype)
            for value in (self.inputs if extents and not self.decoder else ())
            if re.search(r"(^|_)(seq)?len(gth)?s?($|_)", value.name.lower())
            and value.dtype in ("int32", "int64")
            and value not in padded
            and value.name not in {*self.given, *self.feed["ranges"]}
        }

    def _step(self, feeds: Json, known: dict[str, int], mode: str, past: int) -> Json:
        assert self.decoder
        cached = {link.input.name for link in self.decoder.links}
        step = {}
        for value in self.inputs:
            if past and value.name in cached:
                continue
            shape = self.decoder.shape(value, known, 1, past)
            follows = value == self.decoder.tokens or re.search("pos|use_cache", value.name.lower())
            same = not follows and list(np.shape(feeds[value.name])) == shape
            step[value.name] = feeds[value.name] if same else self._make(value, shape, mode, past)
        return step

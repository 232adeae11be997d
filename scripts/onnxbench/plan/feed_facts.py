"""What planning needs to know of a model's inputs, and what it refuses about them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TypedDict

from onnxbench.contracts.model import Recipe
from onnxbench.contracts.reference import FeedSettings, Input

_DEPTH = "past_sequence_length"


class Facts(TypedDict):
    symbols: list[str]
    """The dimensions that can be set."""
    driven: list[str]
    """The dimensions that follow from a decoder's cache."""
    depths: list[str]
    """The dimensions that count the tokens in that cache."""
    batch: str | None
    decoder: bool
    prompt_tokens: int | None
    types: dict[str, str]
    """The type of each input that can be set, by its name."""
    inputs: list[Input]
    """The inputs that will be fed, with sizes guessed by name."""
    input_bytes: int


def of_file(path: str, feed: FeedSettings) -> Facts:
    from onnxbench.inputs.maker import Maker

    maker = Maker(path, feed)
    fed = dict(maker.shapes(maker.first_guess()))
    fed |= feed["dataset"]["shapes"] if "dataset" in feed else {}
    return {
        "symbols": maker.symbols,
        "driven": sorted(maker.driven),
        "depths": maker.decoder.depth_symbols if maker.decoder else [],
        "batch": maker.batch_symbol(),
        "decoder": maker.decoder is not None,
        "prompt_tokens": fed[maker.decoder.tokens.name][1] if maker.decoder else None,
        "types": maker.settable,
        "inputs": [
            {"name": v.name, "dtype": v.dtype, "declared": v.declared, "shape": fed.get(v.name)}
            for v in maker.declared
        ],
        "input_bytes": maker.nbytes(maker.first_guess()),
    }


def of_recipe(recipe: Recipe, feed: FeedSettings) -> Facts:
    """Return a built-in model's facts from its recipe, as it is not built when a run is planned."""
    dims, is_decoder = feed["dims"], recipe["builder"] in ("qwen3", "export")
    depth = dims.get(_DEPTH) or feed.get("context_tokens", 0)
    cache = depth * 2 * math.prod(recipe.get(key, 1) for key in ("layers", "kv_heads", "head"))
    rows = math.prod(size for name, size in dims.items() if name != _DEPTH)
    return {
        "symbols": ["batch_size", "sequence_length", _DEPTH] if is_decoder else ["N"],
        "driven": ["total_sequence_length"] if is_decoder else [],
        "depths": [_DEPTH] if is_decoder else [],
        "batch": "batch_size" if is_decoder else "N",
        "decoder": is_decoder,
        "prompt_tokens": dims.get("sequence_length", feed.get("prefill_tokens")),
        "types": {"input_ids": "int64"} if is_decoder else {"X": "float32"},
        "inputs": [],
        "input_bytes": 4 * (rows * recipe.get("dim", 1) + dims.get("batch_size", 1) * cache),
    }


def check_range(bounds: list[float], dtype: str) -> None:
    if dtype == "object":
        raise ValueError("a range does not apply to strings")
    if "float" not in dtype and math.ceil(bounds[0]) > math.floor(bounds[1]):
        raise ValueError("it holds no whole number")
    if "int" in dtype:
        bits = int(dtype.rpartition("int")[2])
        low, high = (0, 2**bits) if dtype[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1))
        if bounds[0] < low or bounds[1] >= min(high, 2**63):
            raise ValueError(f"it does not fit the input's type, {dtype}")


def _kind(dtype: str) -> str:
    return next((kind for kind in ("float", "int", "complex") if kind in dtype), dtype)


def _takes(ours: Input, theirs: Input) -> bool:
    declared, shape = ours["declared"], theirs["shape"]
    if declared is None or shape is None:
        return (shape is None) == (ours["shape"] is None)
    return len(declared) == len(shape) and all(
        not isinstance(size, int) or size == fed for size, fed in zip(declared, shape, strict=True)
    )


def differences(first: Facts, variant: Facts) -> Iterator[str]:
    """Yield the reasons why a variant cannot take the inputs of the first model."""
    theirs, ours = ({each["name"]: each for each in facts["inputs"]} for facts in (first, variant))
    yield from (f"it lacks the input '{name}'" for name in theirs if name not in variant["types"])
    yield from (f"it also needs the input '{name}'" for name in ours if name not in theirs)
    for name in (name for name in theirs if name in ours):
        if _kind(ours[name]["dtype"]) != _kind(theirs[name]["dtype"]):
            yield f"its '{name}' is {ours[name]['dtype']}, not {theirs[name]['dtype']}"
        if not _takes(ours[name], theirs[name]):
            yield f"its '{name}' has shape {ours[name]['declared']}, not {theirs[name]['shape']}"
    if first["decoder"] != variant["decoder"]:
        yield "only one of the two is a decoder"

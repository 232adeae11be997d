"""Give a variant of a model, such as a quantized one, the inputs of the first model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from onnxbench.contracts.reference import Reference
from onnxbench.errors import Refused
from onnxbench.graph import signature
from onnxbench.inputs import given
from onnxbench.inputs.filling import Fed, Feeds
from onnxbench.worker import values


def converter(original: Reference, path: str) -> Callable[[list[Feeds]], list[Feeds]]:
    """Return what puts calls of the first model into the types that the model at `path` takes."""
    model = signature.read(path)
    taken = {v.name: v for v in (*signature.inputs(model), *signature.defaults(model))}
    words = {
        each["name"] for each in original["signature"]["inputs"] if each["dtype"] == "bfloat16"
    }

    def convert(name: str, fed: Fed, done: dict[int, Fed]) -> Fed:
        if isinstance(fed, dict):
            return fed
        if name not in taken:
            raise Refused(f"{path} lacks the first model's input '{name}'.")
        if id(fed) not in done:
            arrays = [fed] if isinstance(fed, np.ndarray) else fed
            floats = (values.from_words(array) if name in words else array for array in arrays)
            try:
                items = [given.convert(array, taken[name]) for array in floats]
            except ValueError as error:
                raise Refused(
                    f"{path} cannot take the first model's '{name}': it {error}."
                ) from None
            done[id(fed)] = items if isinstance(fed, list) else items[0]
        return done[id(fed)]

    def converted(calls: list[Feeds]) -> list[Feeds]:
        done: dict[int, Fed] = {}
        return [{name: convert(name, fed, done) for name, fed in call.items()} for call in calls]

    return converted

"""Give a variant of a model, such as a quantized one, the inputs of the first model."""

from __future__ import annotations

import numpy as np

from onnxbench.contracts.reference import Reference
from onnxbench.errors import Refused
from onnxbench.graph import signature
from onnxbench.inputs import given
from onnxbench.inputs.filling import Fed, Feeds
from onnxbench.worker import values


def converted(calls: list[Feeds], original: Reference, path: str) -> list[Feeds]:
    """Return these calls of the first model, in the types that the model at `path` takes."""
    model = signature.read(path)
    taken = {v.name: v for v in (*signature.inputs(model), *signature.defaults(model))}
    words = {
        each["name"] for each in original["signature"]["inputs"] if each["dtype"] == "bfloat16"
    }
    done: dict[int, Fed] = {}

    def convert(name: str, fed: Fed) -> Fed:
        if isinstance(fed, dict):
            return fed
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

    return [{name: convert(name, fed) for name, fed in call.items()} for call in calls]

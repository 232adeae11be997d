"""One file per library, each with a class `Adapter`. `protocols.py` says what it may offer."""

from __future__ import annotations

from onnxbench.process import modules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onnxbench.contracts.reference import Input, Output, Signature


class Unavailable(Exception):
    """The library, or the device that was asked for, is not there."""


class Unsupported(Exception):
    """The library declines this model."""


class Request:
    """What a benchmark asks of `open`."""

    def __init__(
        self,
        threads: int = 1,
        optimize: bool = True,
        signature: Signature | None = None,
        operator: str | None = None,
        clients: int = 1,
    ) -> None:
        self.threads = threads
        self.optimize = optimize
        """False asks for graph optimizations to be off, where the library has such a switch."""
        self.inputs: list[Input] = signature.get("inputs", []) if signature else []
        """Each fed input's `name`, `dtype`, `declared` shape and the `shape` that will be fed.

        A decoder's also have `varying`: for each axis None, or the sum that gives its size in any
        call. Their `shape` holds only for the prompt.
        """
        self.outputs: list[Output] = signature.get("outputs", []) if signature else []
        """Each output's `name` and `dtype`, in the model's order."""
        self.operator = operator
        """In the `kernels` benchmark, the model's only operator."""
        self.clients = clients
        """How many threads will run the session, or its `client()`s, at the same time."""

    def bfloat16_inputs(self) -> list[str]:
        """Return the names of the bfloat16 inputs, which come as uint16 arrays of their bits."""
        return [each["name"] for each in self.inputs if each["dtype"] == "bfloat16"]

    def bfloat16_outputs(self) -> list[int]:
        """Return the positions of the bfloat16 outputs, which must be given as uint16 arrays."""
        return [index for index, each in enumerate(self.outputs) if each["dtype"] == "bfloat16"]


def adapter_class(name: str) -> Any:
    """Return the class `Adapter`, given a built-in adapter's name or the path of a Python file."""
    module = name if name.endswith(".py") else f"onnxbench.adapters.{name}"
    return modules.load(module, "adapter").Adapter

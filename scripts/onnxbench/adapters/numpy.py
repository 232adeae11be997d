"""NumPy: the ufunc that a one-operator model stands for."""

from __future__ import annotations

from onnxbench.adapters import Request, Unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Session:
    def __init__(self, ufunc: Any, name: str) -> None:
        self.run = lambda feeds: [ufunc(feeds[name])]


class Adapter:
    modules = ("numpy",)
    benchmarks = ("kernels",)

    def __init__(self, options: dict[str, Any]) -> None:
        import numpy

        self.ufuncs = {"Exp": numpy.exp, "Log": numpy.log}

    def open(self, path: str, request: Request) -> Session:
        if request.operator not in self.ufuncs:
            raise Unsupported("NumPy stands in for the Exp and Log models only")
        return Session(self.ufuncs[request.operator], request.inputs[0]["name"])

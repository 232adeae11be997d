"""Digests of our own code, by what a change to it invalidates."""

from __future__ import annotations

from functools import cache

from onnxbench import digests, files
from onnxbench.worker import BENCHMARKS


@cache
def _digest(*patterns: str, without: tuple[str, ...] = ()) -> str:
    paths = sorted({path for pattern in patterns for path in files.PACKAGE.glob(pattern)})
    kept = [path for path in paths if path.is_file() and path.stem not in without]
    return digests.of_value([digests.of_file(path) for path in kept])


def measuring(benchmark: str) -> str:
    others = tuple(name for name in BENCHMARKS if name != benchmark)
    shared = ("boot.py", "modelfile.py", "adapters/__init__.py", "measure/*.py", "worker/*.py")
    return _digest(*shared, without=(*others, "probe", "export"))


def building(name: str) -> str:
    return _digest(f"workloads/**/{name}.py", "workloads/storage.py")


def feeding() -> str:
    inputs = ("signature", "graph_hints", "sizes", "fitting", "decoder", "inputs")
    return _digest(*(f"workloads/**/{name}.py" for name in (*inputs, "reference", "tolerances")))


def reporting() -> str:
    return _digest("analysis/*.py", "report/*.py", "report/templates/*", "plan/manifest.py")

"""What release 0.1 exported under this name. New code uses `catalogue` and `definition`."""

from __future__ import annotations

from types import SimpleNamespace

from onnxbench import catalogue, modules
from onnxbench.definition import Metric

__all__ = ["BENCHMARKS", "Metric", "scenario"]

BENCHMARKS = tuple(catalogue.built_in())


def scenario(name: str) -> SimpleNamespace:
    """A built-in benchmark's question, metrics, roles and settings, and its worker's functions."""
    kind = catalogue.built_in()[name]
    return SimpleNamespace(
        **vars(modules.load(kind.measure, "benchmark")),
        QUESTION=kind.definition.question,
        METRICS=kind.definition.metrics,
        ROLES=kind.definition.roles,
        SETTINGS=tuple(kind.definition.settings_type.model_fields),
    )

"""Choose a run's cases. Whatever needs onnx is asked of `resolver`, once."""

from __future__ import annotations

import dataclasses
import importlib.metadata
from collections import Counter
from pathlib import Path
from typing import cast

from onnxbench.benchmarks.kernels import resolver
from onnxbench.benchmarks.kernels.case import OperatorCase, exp_or_log
from onnxbench.benchmarks.kernels.resolver import CaseQuery
from onnxbench.benchmarks.kernels.settings import Settings
from onnxbench.store import digests
from onnxbench.workloads.planned import Workloads

_PREFILL_TOKENS = 128


def _asked(query: CaseQuery, workloads: Workloads) -> list[OperatorCase]:
    """Return the resolver's cases. A dry run may use a run's answer, but never stores its own."""
    suites = digests.of_file(Path(__file__).with_name("suites.yaml"))
    found = workloads.remembered(
        [query, suites, importlib.metadata.version("onnx")],
        resolver.__name__,
        lambda: resolver.resolve(query | {"may_run": workloads.may_execute}),
    )
    return list(map(OperatorCase.from_text, found))


def _of_model(name: str, workloads: Workloads) -> list[OperatorCase]:
    model = workloads.model(name)
    step = workloads.first_feed(model, _PREFILL_TOKENS).step
    if model.unavailable or not step:
        raise ValueError(f"'{model.name}' is unavailable: {model.unavailable}")
    spec = {"model_path": model.path, "reference_file": step.output}
    found = workloads.inspected(model, resolver.__name__, spec, step)
    if "unavailable" in found:
        raise ValueError(found["unavailable"])
    return list(map(OperatorCase.from_text, found["cases"]))


def _identity(case: OperatorCase) -> str:
    """Identify a case. Two nodes may differ only in their values, which no label shows."""
    return case.node.to_text() + (str(case.seen.node_index) if case.seen else "")


def _told_apart(cases: list[OperatorCase]) -> list[OperatorCase]:
    """Drop repeated cases. Different nodes with one label get a digest in their variant."""
    distinct = {(_identity(case), case.size): case for case in cases}
    labels = Counter((case.node.op, case.variant, case.size) for case in distinct.values())
    return [
        dataclasses.replace(case, variant=f"{case.variant} #{digests.of_value(text)[:6]}".strip())
        if labels[case.node.op, case.variant, case.size] > 1
        else case
        for (text, _), case in distinct.items()
    ]


def cases(settings: Settings, workloads: Workloads) -> list[OperatorCase]:
    asked = settings.model_dump(mode="json", include={"ops", "suite", "cases", "dtypes"})
    if settings.ops is None and not (settings.suite or settings.cases or settings.from_model):
        asked["ops"] = ["Exp", "Log"]
    found: list[OperatorCase] = []
    ops = [op.capitalize() for op in asked["ops"] or ()]
    if ops and set(ops) <= {"Exp", "Log"} and settings.dtypes in (None, ("float32",)):
        found, asked["ops"] = list(map(exp_or_log, ops)), None
    for key in filter(asked.get, ("ops", "suite", "cases")):
        with workloads.at(key):
            found += _asked(
                cast(CaseQuery, {key: asked[key], "dtypes": asked["dtypes"]}), workloads
            )
    if settings.from_model:
        with workloads.at("from_model"):
            found += _of_model(settings.from_model, workloads)
    with workloads.at("ops"):
        if not found:
            raise ValueError("the list is empty")
    return _told_apart(found)

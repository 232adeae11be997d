"""The cases of a run. What takes onnx to find out is asked of `resolver`, once."""

from __future__ import annotations

import dataclasses
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from onnxbench.benchmarks.kernels.case import Case, exp_or_log
from onnxbench.benchmarks.kernels.settings import Settings
from onnxbench.config import spelling
from onnxbench.store import digests

if TYPE_CHECKING:
    from onnxbench.plan.steps import Step
    from onnxbench.plan.workloads import Workloads

_PREFILL_TOKENS = 128


def _resolve(request: Mapping[str, object]) -> list[str]:
    """In a process of its own, as a library may abort on a case that does not fit."""
    from onnxbench.measure.process import BOOT
    from onnxbench.measure.variables import for_worker

    with tempfile.TemporaryDirectory() as folder:
        ended = subprocess.run(
            [sys.executable, BOOT, "benchmarks.kernels.resolver"],
            input=json.dumps(request),
            cwd=folder,
            env=for_worker(None, 1),
            capture_output=True,
            text=True,
            errors="replace",
        )
        if ended.returncode:
            said = [f"it ended with status {ended.returncode}", *ended.stderr.strip().splitlines()]
            raise ValueError(said[-1] if ended.returncode == 2 else f"a trial crashed: {said[-1]}")
        with open(f"{folder}/cases.json") as file:
            return list(json.load(file))


def _asked(request: Mapping[str, object], workloads: Workloads) -> list[Case]:
    onnx = importlib.util.find_spec("onnx")
    code = workloads.memo.trees([os.path.dirname(__file__), str(onnx and onnx.origin)])
    found = workloads.memo.get(["kernels", request, code], lambda: _resolve(request))
    return list(map(Case.from_text, found))


def _jobs(step: Step) -> Iterator[Mapping[str, object]]:
    for needed in step.needs:
        yield from _jobs(needed)
    needs = [needed.output for needed in step.needs]
    yield {**step.spec, "maker": step.maker, "output": step.output, "needs": needs}


def _of_model(written: str, workloads: Workloads) -> list[Case]:
    name = spelling.choose("model", written, workloads.config.top.models)
    model = workloads.all_models.get(name)
    step = workloads.first_feed(model, _PREFILL_TOKENS).step
    if model.unavailable or not step:
        raise ValueError(f"'{name}' is unavailable: {model.unavailable}")
    return _asked({"model_path": model.path, "jobs": list(_jobs(step))}, workloads)


def _told_apart(cases: list[Case]) -> list[Case]:
    """Without repeats. Different nodes that would have one label get a digest in their variant."""
    distinct = {(case.node.to_text(), case.size): case for case in cases}
    labels = Counter((case.node.op, case.variant, case.size) for case in distinct.values())
    return [
        dataclasses.replace(case, variant=f"{case.variant} #{digests.of_value(text)[:6]}".strip())
        if labels[case.node.op, case.variant, case.size] > 1
        else case
        for (text, _), case in distinct.items()
    ]


def cases(name: str, settings: Settings, workloads: Workloads) -> list[Case]:
    asked = settings.model_dump(mode="json", include={"ops", "suite", "cases", "dtypes"})
    if settings.ops is None and not (settings.suite or settings.cases or settings.from_model):
        asked["ops"] = ["Exp", "Log"]
    found: list[Case] = []
    ops = [op.capitalize() for op in asked["ops"] or ()]
    if ops and set(ops) <= {"Exp", "Log"} and settings.dtypes in (None, ("float32",)):
        found, asked["ops"] = list(map(exp_or_log, ops)), None
    for key in filter(asked.get, ("ops", "suite", "cases")):
        with workloads.config.at("benchmarks", name, key):
            found += _asked({key: asked[key], "dtypes": asked["dtypes"]}, workloads)
    if settings.from_model:
        with workloads.config.at("benchmarks", name, "from_model"):
            found += _of_model(settings.from_model, workloads)
    if not found:
        raise workloads.config.refusal(("benchmarks", name, "ops"), "the list is empty")
    return _told_apart(found)

"""What the GitHub job for the real wheels runs and requires. The job itself cannot run here."""

import runpy
from pathlib import Path

import pytest
import yaml

from onnxbench.benchmarks.kernels import selection
from onnxbench.benchmarks.kernels.settings import Settings

FOLDER = Path(__file__).parents[2] / ".github" / "onnx-light"


@pytest.mark.parametrize(
    ("row", "passes"),
    [
        ("NonZero,floats,onnx_light_cpu,unsupported", True),
        ("NonZero,mask,tract,unsupported", True),
        ("NonZero,mask,onnx_light_cpu,unsupported", False),
        ("NonZero,floats,onnx_light_cpu,timed_out", False),
        ("Exp,,onnx_light,wrong_output", False),
    ],
)
def test_only_a_listed_failure_passes(row, passes, tmp_path):
    problems = runpy.run_path(str(FOLDER / "require_figures.py"))["problems"]
    table = tmp_path / "summary.csv"
    table.write_text(
        "benchmark,workload,variant,implementation,status,reason\n"
        f"kernels,Add,,onnx_light,ok,\nkernels,{row},why\n"
    )
    assert (problems(table, ["kernels:onnx_light"]) == []) == passes
    assert "profile:onnx_light has no figure." in problems(table, ["profile:onnx_light"])


def test_its_operator_cases_are_valid():
    written = yaml.safe_load((FOLDER / "operators.yaml").read_text())["benchmarks"]["kernels"]
    entries = Settings.model_validate(written).cases
    assert [len(selection.of_entry(entry, None)) for entry in entries] == [1] * 6

"""A gate's outcome is its own run's: never reused, never left standing, and never lost."""

import json

import onnx.parser
import pytest

from support.project import ROOT, kernels


def config(cost_us, **more):
    sly = str(ROOT / "tests/support/sly.py")
    builds = {"base": {"adapter": sly}, "new": {"adapter": sly, "options": {"cost_us": cost_us}}}
    gate = {"margin": 20, "baseline": "base", "metrics": "latency", "implementations": builds}
    return {**kernels("base", "new", samples=6), **gate, **more}


@pytest.mark.slow
def test_a_gate_measures_afresh_and_a_refusal_withdraws_its_pass(project):
    project.configure(config(100))
    assert "measured earlier" not in project.run()
    assert len(project.added_by(project.run)) == 12
    assert "passed" in (project.results / "report.html").read_text()

    text = '<ir_version: 8, opset_import: ["": 18]> g (float[4] X) => (float[4] Y) { Y = Exp(X) }'
    onnx.save(onnx.parser.parse_model(text), project.folder / "model.onnx")
    assert "model would not be measured" in project.run("model.onnx", status=2)
    assert "no outcome" in (project.results / "summary.md").read_text()
    assert not (project.results / "report.html").exists()
    assert "does not hold a complete run" in project.cli("archive", "run.zip", status=2)


@pytest.mark.slow
def test_an_undecided_gate_goes_on_and_plain_snakemake_fails_with_it(project):
    project.configure(config(300, samples="auto", time_budget=0.001))
    project.snakemake("--cores", "2", "--configfile", "config.yaml", status=4)
    first = project.raw()
    project.configure(config(300, samples="auto"))
    said = project.snakemake("--cores", "2", "--configfile", "config.yaml", status=1)
    assert "2 of the 16 samples were measured earlier" in said
    assert len(project.raw()) == 16 > len(first)
    assert "FAILED" in (project.results / "report.html").read_text()


def test_a_failed_gate_fails_a_workflow_that_imports_ours(project):
    (project.folder / "Snakefile").write_text(
        f"module bench:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        f"    config: __import__('json').loads({json.dumps(config(300))!r})\n\n"
        "use rule * from bench as bench_*\n\n"
        "rule all:\n    default_target: True\n    input: rules.bench_all.input\n"
    )
    said = project.snakemake("--cores", "2", "--scheduler", "greedy", root=project.folder, status=1)
    assert "The gate FAILED" in said
    assert (project.results / "report.html").exists()

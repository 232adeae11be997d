"""Snakemake shows and runs what no plan can count: `samples: auto` and `kernels.from_model`."""

import re
import zipfile

import pytest

from support import awkward_models as make
from support.direct import SMALL
from support.project import Project

pytestmark = pytest.mark.slow

GIVEN = ("--configfile", "config.yaml")


def counts(output):
    """The jobs of each rule, in the first table that Snakemake printed."""
    table = output[output.index("Job stats:") :].partition("\ntotal")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}


def edges(project):
    graph = project.snakemake("--rulegraph", *GIVEN)
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    return {(rules[start], rules[end]) for start, end in re.findall(r"(\d+) -> (\d+)", graph)}


@pytest.fixture(scope="module")
def auto(tmp_path_factory):
    """A finished run, with what Snakemake showed before it."""
    project = Project(tmp_path_factory.mktemp("auto"))
    project.configure({"run": "empty", "samples": "auto"})
    project.dry, project.edges = project.snakemake("-n", *GIVEN), edges(project)
    assert not project.results.exists()
    project.output = project.snakemake("--cores", "2", *GIVEN)
    return project


def test_a_dry_run_shows_the_first_round_and_what_settle_will_take(auto):
    assert {"measure": 1, "settle": 1}.items() <= counts(auto.dry).items()
    assert re.search("settle: .* 7 to 59 more samples", auto.dry)


def test_samples_auto_under_plain_snakemake(auto):
    assert "0 comparisons still open" in auto.output
    assert auto.row(metric="ready")["samples"] == "8"
    assert "Nothing to be done" in auto.snakemake("--cores", "2", *GIVEN)


def test_the_rule_graph_has_the_measuring_before_and_after_the_run(auto):
    assert {("measure", "settle"), ("settle", "manifest")} <= auto.edges == edges(auto)


def test_the_report_has_the_measuring_and_misses_no_metadata(auto):
    assert "Missing metadata" not in auto.snakemake("--report", "report.zip")
    with zipfile.ZipFile(auto.folder / "report.zip") as archive:
        page = archive.read("report/report.html").decode()
    assert {"measure", "settle"} <= set(re.findall(r'"rule": "(\w+)", "runtime"', page))


WATCHED_RUNTIME = """
import sys

def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        with open({log!r}, "a") as log:
            print(*sys.argv[1:2], file=log)

sys.addaudithook(note)
"""


def from_model(folder, node, **opsets):
    x, y = make.value("x", [64]), make.value("y", [64])
    path = make.write(folder / "m.onnx", make.model([node], [x], [y], opsets=opsets))
    settings = {"kernels": {"from_model": "m", "implementations": "numpy"}}
    return {**SMALL, "run": "kernels", "models": {"m": str(path)}, "benchmarks": settings}


def test_only_a_real_run_profiles_the_model_and_it_does_so_once(project, tmp_path, monkeypatch):
    log = make.write(tmp_path / "imported_by", b"")
    watcher = WATCHED_RUNTIME.format(log=str(log)).encode()
    monkeypatch.setenv(
        "PYTHONPATH", str(make.write(tmp_path / "w/sitecustomize.py", watcher).parent)
    )
    project.configure(from_model(tmp_path, make.node("Exp", ["x"], ["y"])))

    assert counts(project.snakemake("-n", *GIVEN))["inspect_model"] == 1
    assert log.read_text() == ""
    assert {path.name for path in project.folder.iterdir()} <= {"config.yaml", ".snakemake"}

    table = ("results/summary.csv", "--cores", "2", *GIVEN)
    assert counts(project.snakemake(*table, "--forceall"))["inspect_model"] == 1
    row = project.row(workload="Exp")
    assert (row["status"], row["count"]) == ("ok", "1")
    assert "Nothing to be done" in project.snakemake(*table)
    assert log.read_text().split().count("benchmarks.kernels.resolver") == 1


def test_a_model_that_cannot_be_run_is_refused_with_the_cause(project, tmp_path):
    project.configure(from_model(tmp_path, make.node("Own", ["x"], ["y"], domain="my"), my=1))
    output = project.snakemake("--cores", "2", *GIVEN, status=2)
    assert counts(output)["inspect_model"] == 1
    said = output.splitlines()[-1]
    assert re.search(r"kernels\.from_model: onnxruntime cannot run it.*Own", said)
    assert project.raw() == {}

"""The 25 small models that mirror what people report, each with its right outcome."""

import hashlib
import json
import sys

import openpyxl
import pytest

import onnxbench
from onnxbench import cli
from onnxbench.engine import lock
from onnxbench.errors import Refused
from onnxbench.store import layout
from support import awkward_models as make
from support import direct, misleading_models, workbooks
from support.project import TABLE_ONLY, Project

pytestmark = pytest.mark.slow

EXPECTED = {build.__name__: (expect, mentions) for build, expect, mentions in make.CASES}
BEYOND_TRACT = ("string_input_map_output", "sequence_input", "random_noise", "custom_operator")
MEASURED = [name for name, (expect, _) in EXPECTED.items() if expect != "refused"]


def snapshot(folder):
    files = [path for path in folder.rglob("*") if not path.is_dir()]
    return {
        p: (hashlib.sha256(p.read_bytes()).digest(), p.lstat().st_mtime_ns, p.stat().st_nlink)
        for p in files
    }


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cases"))
    project.execute(sys.executable, make.__file__, "cases")
    listed = json.loads((project.folder / "cases" / "cases.json").read_text())
    project.paths = {entry["name"]: f"cases/{entry['model']}" for entry in listed}
    return project


@pytest.fixture(scope="module")
def measured(cases):
    before = snapshot(cases.folder / "cases")
    config = {"preset": "smoke", "samples": 1, "threads": 1, "floor": False, "control": False}
    config |= {
        "models": {name: cases.paths[name] for name in MEASURED},
        "run": "load_save,inference",
    }
    cases.configure(config).run(*TABLE_ONLY)
    assert snapshot(cases.folder / "cases") == before
    return cases


@pytest.mark.parametrize("name", MEASURED)
def test_it_is_measured(measured, name):
    row = measured.row(workload=name, implementation="onnxruntime", metric="latency")
    assert row["status"] == ("ok" if EXPECTED[name][0] == "runs" else "unsupported"), row["reason"]
    assert ("unchecked" in row["flags"]) == (name in ("random_noise", "non_finite_outputs"))
    if name not in BEYOND_TRACT:
        assert {row["reason"] for row in measured.rows(workload=name, implementation="tract")} == {
            ""
        }
    loaders = ["onnx"] if name == "string_input_map_output" else ["onnx", "onnx_ir"]
    for loader in loaders:
        assert {row["reason"] for row in measured.rows(workload=name, implementation=loader)} == {
            ""
        }
    assert {row["status"] for row in measured.rows(workload=name)} <= {
        "ok",
        "unsupported",
        "unavailable",
    }


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in MEASURED])
def test_it_is_refused_before_any_measurement(cases, here, capsys, name):
    path = cases.folder / cases.paths[name]
    assert cli.main(["run", str(path)]) == 2
    (message,) = "".join(capsys.readouterr()).splitlines()
    assert str(path) in message
    assert EXPECTED[name][1] in message
    assert list(here.iterdir()) == []


def test_plain_snakemake_refuses_too(cases, project):
    project.configure({"models": {"m": str(cases.folder / cases.paths["zero_byte_file"])}})
    output = project.snakemake("--cores", "2", "--configfile", "config.yaml", status=2)
    assert "is empty" in output.splitlines()[-1]
    assert project.raw() == {}


def test_someone_else_s_results_folder_is_left_alone(project, monkeypatch):
    theirs = make.write(project.results / "summary.csv", b"mine")
    figure = make.write(project.results / "figures" / "loss.png", b"mine")
    monkeypatch.chdir(project.folder)
    with pytest.raises(Refused, match="could overwrite"):
        lock.acquire()
    theirs.unlink()
    project.cli("run", "--benchmarks=empty", "--samples=1", *TABLE_ONLY)
    assert figure.read_bytes() == b"mine"


def test_a_folder_of_awkward_names_with_no_config(project):
    names = ["=1+1", "<u>", "$x$ $\\frac$", "{a}", 'it\'s "é"; echo']
    for name in names:
        make.write(project.folder / "my {models}" / f"{name}.onnx", make.mlp())
    arguments = (
        "--preset=smoke",
        "--samples=1",
        "--benchmarks=inference",
        "--threads=1",
        "--implementations=onnxruntime",
    )
    output = project.cli("run", "my {models}", *arguments)
    assert all(name in output for name in names)
    assert {row["workload"] for row in project.rows(status="ok")} == {"'=1+1", *names[1:]}
    sheet = openpyxl.load_workbook(project.results / "summary.xlsx")["inference"]
    assert {row["workload"] for row in workbooks.long_table(sheet)} == set(names)
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    for report in ("report.html", "summary.md"):
        text = (project.results / report).read_text()
        assert "<u>" not in text
        assert "&lt;u&gt;" in text
    project.snakemake("--report", "report.zip")


def test_models_with_one_name_are_told_apart_by_their_folders(here, monkeypatch, capsys):
    def without_snakemake(arguments, asked, early):
        return direct.measure(**asked["flags"]).typed

    for folder in "ab":
        make.write(here / folder / "model.onnx", make.mlp())
    monkeypatch.setattr("onnxbench.commands.run.workflow", without_snakemake)
    flags = ["--benchmarks=cold_start", "--implementations=onnx"]
    assert cli.main(["run", "a/model.onnx", "--samples=1", "b/model.onnx", *flags]) == 0
    assert set(onnxbench.load(here).summary["workload"]) == {"a/model", "b/model"}
    assert cli.main(["run", layout.RAW]) == 2
    assert "holds no .onnx file" in capsys.readouterr().err


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="that release has no wheel for this Python")
def test_a_release_built_for_numpy_1_runs_a_user_s_model(project):
    path = misleading_models.release_built_for_numpy_1(project.folder / "case")
    arguments = ("--samples=1", "--threads=1", "--benchmarks=inference")
    project.cli("run", path, "--configfile", "case/config.yaml", *arguments, *TABLE_ONLY)
    row = project.row(implementation="old", metric="latency")
    assert (row["status"], "unchecked" in row["flags"]) == ("ok", False), row["reason"]

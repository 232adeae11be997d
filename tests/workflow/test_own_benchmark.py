"""A user's benchmark, named by its path, and `serialize`, which is as much a folder of its own."""

import re
import shutil

import pytest

from onnxbench import catalogue, cli, files
from onnxbench.errors import Refused
from onnxbench.measure.outcome import JobError
from support.direct import measure, missing, plan
from support.project import ROOT

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "docs" / "examples" / "after_pause"


def own(**settings):
    benchmarks = {"mine": {"path": "mine", "pauses_ms": 1, **settings}}
    return {"benchmarks": benchmarks, "run": "mine", "only": "onnxruntime", "preset": "smoke"}


@pytest.fixture
def mine(here):
    return shutil.copytree(EXAMPLE, here / "mine")


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_documented_example_runs_and_its_archive_opens_without_it(project, monkeypatch):
    page = (ROOT / "docs" / "own-benchmark.md").read_text()
    assert all(path.read_text() in page for path in EXAMPLE.glob("*.py"))
    shutil.copytree(EXAMPLE, project.folder / "docs/examples/after_pause")
    (project.folder / "config.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    project.run("--preset=smoke", "--samples=1", "--implementations=onnxruntime,tract")
    rows = project.rows(implementation="tract", status="ok", baseline="onnxruntime")
    assert [row["pause_ms"] for row in rows] == ["0", "20"]
    assert not any("unchecked" in row["flags"] for row in rows)
    assert (project.results / "figures" / "after_pause.png").exists()
    monkeypatch.chdir(project.folder)
    assert cli.main(["archive", "run.zip"]) == 0
    (project.folder / "docs/examples/after_pause/definition.py").write_text("raise SystemExit(9)")
    assert cli.main(["report", "run.zip", "--directory", "again"]) == 0
    again = (project.folder / "again/results/summary.csv").read_text()
    assert again == (project.results / "summary.csv").read_text()


def test_a_parameter_and_the_worker_s_code_are_in_the_fingerprint_and_prose_is_not(mine):
    def paths(**settings):
        return {slot["path"] for slot in missing(plan({**own(**settings), "control": False})[1])}

    (mine / "helper.py").write_text("CALLS = 5\n")
    replace(mine / "measure.py", "import time\n", "import time\nimport helper\n")
    first = paths()
    assert first < paths(pauses_ms=[1, 2])
    assert not first & paths(pauses_ms=2)
    replace(mine / "measure.py", "What the worker does.", "Reworded.")
    replace(mine / "definition.py", "What does a call cost", "How dear is a call")
    assert paths() == first
    replace(mine / "helper.py", "5", "6")
    assert not first & paths()


@pytest.mark.parametrize(
    ("name", "old", "new", "error", "said"),
    [
        ("definition.py", "class Benchmark", "class Other", Refused, "needs a class Benchmark"),
        ("definition.py", "import dataclass", "import nothing", Refused, "line 3: ImportError"),
        ("definition.py", "settings.pauses_ms", "settings.x", Refused, r"line 2\d: AttributeError"),
        ("definition.py", "pause_ms=pause_ms", "pause_ms={1}", Refused, "not JSON serializable"),
        ("definition.py", "in self.settings.pauses_ms", "in (1, 1)", Refused, "both labelled"),
        ("definition.py", "pauses_ms: Sev", "other: Sev", Refused, "unknown key 'pauses_ms'"),
        ("measure.py", "point.pause_ms", "point.x", JobError, r"measure.py, line 14: Attribute"),
    ],
)
def test_a_fault_in_it_is_named(mine, name, old, new, error, said):
    replace(mine / name, old, new)
    with pytest.raises(error, match=said):
        measure(**own())


MAY_NAME_A_BENCHMARK = {
    "benchmarks": "that is where they live",
    "adapters": "an adapter may list its benchmarks, and libraries use the same words",
    "bisection/settings.py": "it chooses what `bisect` runs by default",
    "commands/doctor.py": "it tries each library on a real sample",
    "commands/explain.py": "the command is short for one benchmark",
    "runs/migration.py": "it knows what the first release left out",
}


def test_no_shared_code_names_a_benchmark():
    names = "|".join(catalogue.built_in())
    naming = set()
    for path in files.PACKAGE.rglob("*.py"):
        if re.search(rf'"(?:{names})"|benchmarks\.(?:{names})\b', path.read_text()):
            place = path.relative_to(files.PACKAGE)
            naming.add(place.parts[0] if place.parts[0] in MAY_NAME_A_BENCHMARK else str(place))
    assert naming == set(MAY_NAME_A_BENCHMARK)


FORGETFUL = """
from onnxbench.adapters import onnx

class Adapter(onnx.Adapter):
    def serialize(self, model, threads):
        del model.graph.initializer[-1]
        return super().serialize(model, threads)
"""


def test_serialize_is_checked_and_has_a_floor(here, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/adapters/double")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/adapters/double"))
    (here / "forgetful.py").write_text(FORGETFUL)
    measured = measure(
        run="serialize", floor=True, implementations={"f": {"adapter": "forgetful.py"}}
    )
    assert {row["status"] for row in measured.rows(implementation="f")} == {"wrong_output"}
    rows = [row for row in measured.rows(role="loader") if row["implementation"] != "f"]
    assert all(row["floor_ratio"] and "unchecked" not in row["flags"] for row in rows)
    assert {
        (row["implementation"], row["threads"]) for row in rows if row["metric"] == "parse"
    } == {
        ("onnx", 1),
        ("onnx_ir", 1),
        ("onnx_light", 1),
        ("onnx_light", 2),
    }

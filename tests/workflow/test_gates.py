"""--together, the regression gate, compare and prune.

The adapter here keeps a clock of its own, so that the verdicts do not depend on this machine.
"""

import json
import re
import shutil
import zipfile

import pytest

import onnxbench
from support.project import ROOT, TABLE_ONLY, Project, kernels

pytestmark = pytest.mark.slow

CLOCKED = str(ROOT / "tests" / "support" / "clocked.py")


def config(cost_us, names=("base", "mine"), samples=6, **more):
    implementations = {
        "base": {"adapter": CLOCKED, "options": {"cost_us": 1000}},
        "mine": {"adapter": CLOCKED, "options": {"cost_us": cost_us}},
    }
    return kernels(
        *names, samples=samples, implementations=implementations, baseline="base", **more
    )


def test_together_measures_only_the_parted_comparison_again(project):
    project.configure(config(1100, ["base"])).run(*TABLE_ONLY)
    project.configure(config(1100, sizes=[64, 65])).run(*TABLE_ONLY)
    rows = project.rows(implementation="mine")
    assert [("apart" in row["flags"], row["verdict"]) for row in rows] == [
        (True, "inconclusive"),
        (False, "worse"),
    ]
    added = project.added_by(lambda: project.run("--together", *TABLE_ONLY))
    assert (len(added), {(r["size"], r["attempt"]) for r in added}) == (12, {("64", 1)})
    assert project.added_by(lambda: project.run("--together", *TABLE_ONLY)) == []
    assert project.added_by(lambda: project.run(*TABLE_ONLY)) == []
    assert [
        ("apart" in row["flags"], row["verdict"]) for row in project.rows(implementation="mine")
    ] == [(False, "worse")] * 2

    table = project.rows()
    project.run("--samples", "5", *TABLE_ONLY)
    assert "10 superseded records" in project.cli("prune")
    project.run(*TABLE_ONLY)
    assert len(project.raw()) == 36
    assert "12 superseded records removed" in project.cli("prune", "--remove")
    assert len(project.raw()) == 24
    assert project.added_by(lambda: project.run(*TABLE_ONLY)) == []
    assert project.rows() == table


def test_the_gate_passes_the_same_code_and_fails_slower_code(project):
    project.configure(config(1000, samples=None))
    assert "The gate passed" in project.run("--fail-on-worse", *TABLE_ONLY)
    assert project.row(implementation="mine")["samples"] == "21"
    project.run("--fail-on-worse", "--samples", "many", status=2)
    assert "The gate passed" not in (project.results / "summary.md").read_text()
    (project.results / "withdrawn-manifest.json").rename(project.results / "manifest.json")
    (project.results / "summary.md").write_text("# onnxbench\n\nThe gate passed")
    project.run("--fail-on-wrose", status=2)
    assert "The gate passed" not in (project.results / "summary.md").read_text()
    project.configure(config(1500, samples=7))
    assert "operator latency, 1 thread: mine is 1." in project.run(
        "--fail-on-worse", *TABLE_ONLY, status=1
    )
    assert "apart" not in project.row(implementation="mine")["flags"]
    project.run("--fail-on-worse", *TABLE_ONLY, status=1)


def test_a_gate_that_could_never_fail_is_refused(project):
    project.configure(config(1000, samples=7, sizes=[1, 2, 3, 4]))
    assert "It needs at least 9" in project.run("--fail-on-worse", status=2)
    project.configure(kernels("numpy"))
    assert "nothing to compare" in project.run("--fail-on-worse", status=2)
    project.configure(config(1000))
    said = project.run("--fail-on-worse", "--implementations", "mine,numpy", status=2)
    assert "the baseline 'base' is left out" in said
    assert project.raw() == {}


def test_a_margin_is_ruled_out_or_the_gate_says_that_it_cannot_tell(project):
    project.configure(config(1020, samples=None))
    assert "The first test needs 8 samples" in project.run(
        "--margin=5", "--time-budget=0.01", *TABLE_ONLY, status=4
    )
    assert "is not more than 5% worse" in project.run("--margin=5", *TABLE_ONLY)
    assert project.row(implementation="mine")["samples"] == "8"


def test_a_candidate_that_does_not_work_is_a_regression(project):
    broken = {"mine": {"adapter": "numpy", "python": "./missing"}}
    project.configure(kernels("numpy", "mine", samples=7, implementations=broken, baseline="numpy"))
    assert "unavailable where numpy works" in project.run("--fail-on-worse", *TABLE_ONLY, status=1)


def test_compare(project):
    for name, made in {
        "old": config(1000),
        "same": config(1001),
        "slow": config(2000),
        "fewer": config(1000, ["base"]),
    }.items():
        project.configure(made).run(*TABLE_ONLY)
        project.cli("archive", f"{name}.zip")
    assert "cost_us: 1000 -> 1001" in project.cli("compare", "old.zip", "same.zip")
    assert "2 worse" in project.cli("compare", "old.zip", "slow.zip", status=1)
    assert "2 better" in project.cli("compare", "slow.zip", "old.zip")
    assert "2 within the allowance" in project.cli(
        "compare", "old.zip", "slow.zip", "--margin", "150"
    )
    assert "2 vanished" in project.cli("compare", "old.zip", "results", status=1)
    project.cli("compare", "old.zip", "slow.zip", "same.zip")
    assert sorted(path.name for path in (project.folder / "history").iterdir()) == [
        "kernels-latency.png",
        "kernels-latency_mean.png",
    ]
    for path in (project.results / "raw").rglob("*.json"):
        record = json.loads(path.read_text())
        record["host"]["hardware"]["processor"] = "Another"
        path.write_text(json.dumps(record))
    assert "different hardware" in project.cli("compare", "fewer.zip", ".", status=2)
    assert "is not an archive" in project.cli("compare", "old.zip", "config.yaml", status=2)
    assert "does not exist" in project.cli("compare", "old.zip", "nothing", status=2)


@pytest.fixture
def stored(tmp_path):
    project = Project(tmp_path)
    shutil.copy(ROOT / "tests" / "data" / "format-1.zip", tmp_path)
    return project


def test_an_archive_of_format_1_opens_whole(stored):
    stored.cli("report", "format-1.zip")
    expected = (ROOT / "tests" / "data" / "format-1.csv").read_text().splitlines()
    columns = expected[0].split(",")
    assert [",".join(row[column] for column in columns) for row in stored.rows()] == expected[1:]
    assert len(list((stored.results / "figures").iterdir())) == 5
    assert "very same samples" in stored.cli("compare", "format-1.zip", "results", status=2)


def test_a_run_in_a_folder_of_format_1_keeps_its_records(stored):
    with zipfile.ZipFile(stored.folder / "format-1.zip") as archive:
        archive.extractall(stored.results)
    assert len(onnxbench.load(stored.results).summary) == 262
    before = stored.raw()
    stored.configure(kernels("numpy")).run(*TABLE_ONLY)
    assert (before.keys() < stored.raw().keys(), len(stored.raw())) == (True, len(before) + 1)
    originals = stored.folder / ".onnxbench/earlier"
    assert all((originals / path).read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda manifest: manifest.update(format_version=99), "has format 99.*Upgrade"),
        (
            lambda manifest: manifest["comparisons"][0]["cases"][0].update(records=["../x.json"]),
            "outside the run",
        ),
        (lambda manifest: None, "is missing"),
    ],
)
def test_an_archive_that_cannot_be_read_says_why(stored, change, said):
    with zipfile.ZipFile(stored.folder / "format-1.zip") as archive:
        manifest = json.loads(archive.read("manifest.json"))
    change(manifest)
    with zipfile.ZipFile(stored.folder / "bad.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    assert re.search(said, stored.cli("report", "bad.zip", status=2))
    assert not stored.results.exists()

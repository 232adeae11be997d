"""Snakemake's own flags tell the truth, after a finished run and beside a live one."""

import re
import shutil
import statistics
import zipfile

import pytest

from onnxbench.engine import rendered
from onnxbench.store import layout
from support import awkward_models as make
from support.project import ROOT, TABLE_ONLY, Project, faulty, kernels, wait_until

pytestmark = pytest.mark.slow

GIVEN = ("--configfile", "config.yaml")
CONFIG = kernels("numpy", samples=2)


def snapshot(project):
    files = [path for path in project.results.rglob("*") if path.is_file()]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished")).configure(CONFIG)
    output = project.snakemake("--cores", "2", *GIVEN)
    assert "pacing could not" not in output
    return project


def test_looks_show_the_whole_workflow_of_the_given_config_and_change_nothing(finished):
    before = snapshot(finished)
    rules = set(re.findall(r'label = "(\w+)', finished.snakemake("--rulegraph", *GIVEN)))
    assert {"build_model", "reference", "measure", "manifest", "figure", "page"} <= rules
    more = (*GIVEN, "--config", "samples=3")
    jobs = re.findall(r'label = "measure\\n.*style="(.*?)"', finished.snakemake("--dag", *more))
    assert sorted(jobs) == ["rounded", "rounded,dashed", "rounded,dashed"]
    listed = [line.split("\t") for line in finished.snakemake("--summary", *more).splitlines()]
    plans = [line[-1] for line in listed if line[0].startswith("results/raw")]
    assert sorted(plans) == ["no update", "no update", "update pending"]
    assert re.search(r"^measure +2$", finished.snakemake("-n", "--forceall", *GIVEN), re.M)
    assert snapshot(finished) == before


def test_the_report_has_the_run_times_of_all_jobs(finished):
    finished.snakemake("--report", "report.zip")
    with zipfile.ZipFile(finished.folder / "report.zip") as archive:
        page = archive.read("report/report.html").decode()
    timed = re.findall(r'"rule": "(\w+)", "runtime"', page)
    assert (timed.count("measure"), {"build_model", "reference"} <= set(timed)) == (2, True)
    assert "Each" in page and "fresh process" in page


def test_an_installed_user_gets_the_same_report_with_the_documented_command(finished):
    documented = "onnxbench run -- --report report.zip"
    assert documented in (ROOT / "docs" / "results.md").read_text()
    before = snapshot(finished)
    (finished.folder / "report.zip").unlink(missing_ok=True)
    assert "Missing metadata" not in finished.cli(*documented.split()[1:])
    with zipfile.ZipFile(finished.folder / "report.zip") as archive:
        assert {"kernels.png", "summary.xlsx"} < {n.split("/")[-1] for n in archive.namelist()}
    assert snapshot(finished) == before


def test_a_deleted_plot_is_drawn_again_and_the_workbook_is_left_alone(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy"))
    assert not [path for path in (project.folder / rendered.ROOT).rglob("*") if path.is_file()]
    before, plot = snapshot(project), project.results / "figures" / "kernels.png"
    plot.unlink()
    project.snakemake("--cores", "2", *GIVEN)
    after, workbook = snapshot(project), project.results / "summary.xlsx"
    assert (after[plot][1], after[workbook]) == (before[plot][1], before[workbook])


def test_targets(finished):
    record = f"results/{next(iter(finished.raw()))}"
    before = snapshot(finished)
    assert "Nothing to be done" in finished.snakemake(record, "--cores", "1", *GIVEN)
    said = finished.snakemake(record, "--force", "--cores", "1", *GIVEN, status=2)
    assert "is never overwritten" in said
    said = finished.snakemake("results/figures/inference.png", "-n", *GIVEN, status=2)
    assert "makes no results/figures/inference.png. Its figures are: results/figures/kern" in said
    said = finished.snakemake("results/choices.csv", "-n", *GIVEN, status=2)
    assert "makes no results/choices.csv. Its tables are: results/summary.csv" in said
    assert snapshot(finished) == before


def test_the_linter_misses_only_conda(project):
    output = project.snakemake("--lint", status=1)
    assert set(re.findall(r"^ +\* (.*)", output, re.M)) == {
        "Specify a conda environment or container for each rule.:"
    }
    assert not project.results.exists()


def test_forcing_makes_a_new_attempt_and_deleting_outputs_spares_records(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "copy"))

    def assert_shown(records, attempt):
        assert [record["attempt"] for record in records] == [attempt] * 2
        values = [record["metrics"]["latency"]["value"] for record in records]
        assert float(project.row()["median"]) == statistics.median(values)

    assert_shown(project.records(), 0)
    table = ("results/summary.csv", "--cores", "2", *GIVEN)
    runs = [
        lambda: project.snakemake(*table, "--forcerun", "measure"),
        lambda: project.snakemake(*table, "--forceall"),
        lambda: project.run("--again", *TABLE_ONLY),
    ]
    for attempt, run in enumerate(runs, 1):
        assert_shown(project.added_by(run), attempt)
    assert project.added_by(lambda: project.snakemake("--delete-all-output", *GIVEN)) == []
    assert not (project.results / "summary.csv").exists()
    assert len(list(project.folder.glob(f"{layout.MODELS}/*/*/model.onnx"))) == 1


def test_a_look_works_beside_a_live_run_whose_waiting_rival_dies_with_it(project):
    rivals = {"waits": faulty(), "hangs": faulty("hang")}
    run = project.configure(kernels(*rivals, implementations=rivals, interleave="turns")).start()
    try:
        wait_until((project.folder / "hanging").exists)
        before = snapshot(project)
        assert re.search(r"^measure +1$", project.snakemake("-n", *GIVEN), re.M)
        assert "measure" in project.snakemake("--list-rules")
        assert snapshot(project) == before
    finally:
        run.kill()
    wait_until(lambda: not project.processes(), 20)


def test_another_directory_has_its_own_config(project):
    make.write(project.folder / "there/config/config.yaml", b"{run: empty, samples: 1}")
    output = project.snakemake("results/summary.csv", "--cores", "2", "--directory", "there")
    assert "there/results/report.html" in output
    assert "Nothing to be done" in project.cli("run", "--directory", "there", *TABLE_ONLY)
    make.write(project.folder / "config/config.yaml", b"learning_rate: 0.1")
    project.cli("run", "--benchmarks", "empty", "--", "--dry-run")


def test_pacing_warns_when_it_cannot_take_hold(project):
    (project.folder / "Snakefile").write_text(
        "from snakemake.scheduling.job_scheduler import JobScheduler as Scheduler\n"
        "class Other(property): pass\n"
        "Scheduler.open_jobs = Other(Scheduler.open_jobs.fget)\n"
        f"include: {str(ROOT / 'Snakefile')!r}\n"
    )
    settings = ("--config", "run=empty", "samples=1")
    output = project.snakemake(layout.MANIFEST, "-c1", *settings, root=project.folder)
    assert "pacing could not take hold" in output

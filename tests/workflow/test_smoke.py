"""The smoke preset from plain Snakemake, and everything that it writes."""

import itertools
import json
import os
import re
import zipfile

import openpyxl
import pytest

from onnxbench import cli
from onnxbench.store import layout
from support import workbooks
from support.project import ROOT, Project

FEWER = "{session_init: {samples: 2, models: qwen3_float16}, kernels: {sizes: [1024, 131072]}}"
CONFIG = ("--config", "preset=smoke", "samples=1", f"benchmarks={FEWER}")
"""One benchmark is enough to show a second round, and two sizes to show a sweep."""
BENCHMARKS = ["cold_start", "load_save", "session_init", "kernels", "inference"]
COLUMNS = (
    "benchmark workload variant size implementation version threads metric unit status reason "
    "samples median ci_low ci_high baseline ratio ratio_low ratio_high verdict floor_ratio flags"
)


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("smoke"))
    command = ("-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "8", *CONFIG)
    project.output = project.execute(project.python, *command)  # with nothing imported ahead
    return project


def test_every_installed_library_is_measured_and_checked(smoke):
    assert list(smoke.rows()[0])[:22] == COLUMNS.split()
    measured = {
        b: {row["implementation"] for row in smoke.rows(benchmark=b, status="ok")}
        - {"onnx_light", "onnx_light_cpu"}
        for b in BENCHMARKS
    }
    runtimes = {"onnxruntime", "tract", "floor", "control"}
    assert measured == {
        "cold_start": {
            "onnx",
            "onnx_ir",
            "onnxruntime+unoptimized",
            *runtimes,
        },
        "load_save": {"onnx", "onnx_ir", "floor", "control"},
        "session_init": {"onnxruntime+unoptimized", *runtimes},
        "kernels": {"numpy", *runtimes},
        "inference": runtimes,
    }
    for row in smoke.rows():
        if row["status"] == "ok":
            samples = "2" if row["benchmark"] == "session_init" else "1"
            assert (row["samples"], row["verdict"]) == (samples, "")
            assert float(row["median"]) > 0
            assert not {"unchecked", "apart", "overlap"} & set(row["flags"].split(";"))
        else:
            assert (row["status"], row["median"]) == ("unavailable", "")
            assert row["implementation"].startswith("onnx_light")
            assert "ONNXBENCH_NO_DOWNLOADS" in row["reason"]


def test_a_library_with_no_thread_control_gets_one_row(smoke):
    saves = smoke.rows(benchmark="load_save", variant="2-file", metric="save", status="ok")
    assert [(row["implementation"], row["threads"]) for row in saves] == [
        ("onnx", "1"),
        ("onnx_ir", "1"),
        ("onnx_ir", "2"),
        ("floor", "1"),
        ("floor", "2"),
    ]


def test_no_sample_overlaps_another_job(smoke):
    spans = [(record["started_at"], record["ended_at"]) for record in smoke.records()]
    assert all(before[1] < after[0] for before, after in itertools.pairwise(spans))
    builds = sorted(
        span[1:] for span in json.loads((smoke.results / "manifest.json").read_text())["job_spans"]
    )
    assert max(end for _, end in builds) < spans[0][0]
    assert any(before[1] > after[0] for before, after in itertools.pairwise(builds))


def test_only_records_are_in_raw_and_no_saved_copy_is_left(smoke):
    assert {path.suffix for path in (smoke.results / "raw").rglob("*") if path.is_file()} == {
        ".json"
    }
    assert os.listdir(smoke.folder / layout.SCRATCH) == []


def test_the_terminal_shows_progress_and_a_table(smoke):
    assert re.search(r"\d+ of \d+ jobs done, about .* left", smoke.output)
    shown = smoke.output[smoke.output.index("In short") :].partition("report.html")[0]
    assert re.search(r"latency for synthetic.*\n +onnxruntime .* baseline.*\n +tract", shown)
    assert "(too few samples)" in shown
    assert len(shown.splitlines()) <= 40


def test_the_workbook_has_the_rows_the_samples_and_the_provenance(smoke):
    book = openpyxl.load_workbook(smoke.results / "summary.xlsx")
    assert book.sheetnames == [*BENCHMARKS, "samples", "failures", "notes", "provenance"]
    lines = (smoke.results / "summary.csv").read_text().splitlines()
    assert sum(len(workbooks.long_table(book[name])) for name in BENCHMARKS) == len(lines) - 1
    facts = {row[1] for row in book["provenance"].values}
    assert {
        "processor",
        "usable cores",
        "instruction sets",
        "governor",
        "file system",
        "onnxbench commit",
        "snakemake",
        "seed",
    } < facts


def test_snakemake_s_report_has_captioned_figures_and_no_model(smoke):
    smoke.snakemake("--report", "report.zip")
    with zipfile.ZipFile(smoke.folder / "report.zip") as archive:
        names = {os.path.basename(name) for name in archive.namelist()}
        page = archive.read("report/report.html").decode()
    assert {*(f"{name}.png" for name in BENCHMARKS), "summary.xlsx"} < names
    assert not any(name.endswith(".onnx") for name in names)
    assert "The time to load and to save" in page


def test_a_second_run_does_nothing(smoke):
    assert "Nothing to be done" in smoke.snakemake("--cores", "1", *CONFIG)


def test_an_archive_rebuilds_the_same_tables_elsewhere(smoke, project, capsys):
    archiving = ["archive", str(project.folder / "run.zip"), "--directory", str(smoke.folder)]
    assert cli.main(archiving) == 0
    with zipfile.ZipFile(project.folder / "run.zip") as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "yaml", "txt"}
        assert "onnxruntime==" in archive.read("requirements/workflow.txt").decode()
    assert cli.main(["report", archiving[1], "--directory", str(project.folder)]) == 0
    for name in ("summary.csv", "summary.md", "report.html"):
        assert (project.results / name).read_bytes() == (smoke.results / name).read_bytes()
    assert cli.main(archiving) == 2
    assert "exists already" in capsys.readouterr().err


@pytest.mark.slow
def test_it_works_as_a_module_of_another_workflow(project):
    page = (ROOT / "docs" / "snakemake.md").read_text()
    (project.folder / "Snakefile").write_text(re.search(r"```snakemake\n(.*?)```", page, re.S)[1])
    project.snakemake("--cores", "4", root=project.folder)
    assert {row["implementation"] for row in project.rows(status="ok")} == {
        "numpy",
        "floor",
        "control",
    }
    assert not any("overlap" in row["flags"] or "apart" in row["flags"] for row in project.rows())
    assert project.added_by(lambda: project.snakemake("--cores", "2", root=project.folder)) == []

"""No finished sample is lost or taken twice, no worker stays alive, and a rerun goes on."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from support.project import TABLE_ONLY, faulty, kernels, wait_until

pytestmark = pytest.mark.slow


def test_failures_are_rows_and_can_be_retried(project):
    faults = ["abort", "hang", "hog", "killed", "flood", "decline", "bug"]
    implementations = {fault: faulty(fault, trigger="trigger") for fault in faults}
    implementations["nowhere"] = {"adapter": "tract", "python": "no/such/python"}
    (project.folder / "trigger").touch()
    config = kernels("numpy", *implementations, samples=2, implementations=implementations)
    project.configure({**config, "timeout_s": 6, "memory_limit_mib": 300}).run(*TABLE_ONLY)
    for name, (status, said) in {
        "abort": ("crashed", "panicked at the test's request"),
        "hang": ("timed_out", "no result within 6 s"),
        "hog": ("crashed", "out of memory"),
        "killed": ("crashed", "most likely out of memory"),
        "decline": ("unsupported", "no such kernel"),
        "bug": ("crashed", "fault in the adapter"),
        "nowhere": ("unavailable", "no/such/python"),
    }.items():
        row = project.row(implementation=name)
        assert (row["status"], row["median"]) == (status, "")
        assert said in row["reason"]
    assert [row["implementation"] for row in project.rows(status="ok")] == ["numpy", "flood"]
    assert [r.get("skipped") for r in project.records() if r["implementation"] == "hang"] == [
        None,
        True,
    ]
    assert project.processes() == []

    (project.folder / "trigger").unlink()
    unasked = project.added_by(lambda: project.run(*TABLE_ONLY))
    assert {record["implementation"] for record in unasked} == {"killed"}
    retried = project.added_by(lambda: project.run("--retry-failed", *TABLE_ONLY))
    assert {record["implementation"] for record in retried} == {
        "abort",
        "hang",
        "hog",
        "bug",
    }
    assert {row["implementation"] for row in project.rows() if row["status"] != "ok"} == {
        "decline",
        "nowhere",
    }


def test_a_run_with_no_figure_exits_with_1(project):
    config = kernels("f", implementations={"f": faulty("abort")}, floor=True)
    assert "no row could be measured" in project.configure(config).run(status=1)


STOPS = {
    "ctrl-c": lambda run: os.killpg(run.pid, signal.SIGINT),
    "kill all": lambda run: os.killpg(run.pid, signal.SIGKILL),
    "kill snakemake": lambda run: psutil.Process(run.pid).children()[0].kill(),
    "kill the command": lambda run: run.kill(),
}


@pytest.mark.parametrize("stop", STOPS)
def test_an_interrupted_run_goes_on(project, stop):
    config = kernels("f", samples=2, implementations={"f": faulty("hang", trigger="trigger")})
    config |= {"run": ["empty", "kernels"]}
    (project.folder / "trigger").touch()
    run = project.configure(config).start(*TABLE_ONLY)
    try:
        wait_until((project.folder / "hanging").exists)
        if stop == "ctrl-c":
            assert "another run is using" in project.run(status=2)
            assert "another run is using" in project.snakemake("--cores", "1", status=2)
        STOPS[stop](run)
        assert run.wait(60) == {"ctrl-c": 130, "kill snakemake": 3}.get(stop, -9)
        wait_until(lambda: not project.processes(), 20)
    finally:
        run.kill()
    assert "Traceback" not in (project.folder / "output.txt").read_text()
    assert len(project.raw()) == 1
    (project.folder / "trigger").unlink()
    assert len(project.added_by(lambda: project.run(*TABLE_ONLY))) == 3
    assert {row["samples"] for row in project.rows(status="ok")} == {"2"}


FULL_DISK = """
mount -t tmpfs -o size=40m tmpfs disk && cd disk
run() { "$0" -m onnxbench run --configfile ../config.yaml -- results/summary.csv; echo status $?; }
touch trigger && run
find results/raw -name '*.json' | wc -l
rm trigger filler && run
cp results/summary.csv ..
"""
FILLING_ADAPTER = """
import os
from onnxbench.adapters import onnx

class Adapter(onnx.Adapter):
    def save(self, *arguments):
        if os.path.exists("trigger"):
            free = os.statvfs(".")
            with open("filler", "wb") as file:
                file.write(bytes(free.f_bavail * free.f_frsize - 200_000))
        super().save(*arguments)
"""


def test_a_full_disk_is_not_the_library_s_failure(project):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode
    ):
        pytest.skip("a small disk needs a mount namespace")
    (project.folder / "disk").mkdir()
    (project.folder / "filling.py").write_text(FILLING_ADAPTER)
    settings = {"load_save": {"layouts": "2-file", "implementations": "f"}}
    config = kernels(implementations={"f": {"adapter": "filling.py"}})
    project.configure({**config, "run": "empty,load_save", "benchmarks": settings})
    output = project.execute("unshare", "-rm", "sh", "-c", FULL_DISK, project.python)
    assert "the disk is full" in output
    assert "status 3\n1\n" in output
    assert "status 0" in output
    assert "unsupported" not in (project.folder / "summary.csv").read_text()

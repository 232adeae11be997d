"""Odd terminals, streams and folders change no result, and damaged outputs are made again."""

import os
import signal

import pytest

from support import awkward_models as make
from support.project import TABLE_ONLY, kernels, wait_until

RUN = '"$0" -m onnxbench run --configfile config.yaml -- results/summary.csv'


@pytest.mark.slow
def test_closed_streams_an_ascii_terminal_and_no_home(project, monkeypatch):
    project.configure(kernels("né", implementations={"né": {"adapter": "numpy"}}))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/dev/null/home")
    project.execute("sh", "-c", f"{RUN} <&- >&- 2>&-", project.python)
    assert project.row()["status"] == "ok"
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "n\\xe9" in project.run(*TABLE_ONLY)
    said = project.execute("sh", "-c", f"({RUN}; echo status $? >&2) | true", project.python)
    assert "status 0" in said


@pytest.mark.slow
def test_damaged_outputs_are_made_again(project):
    project.configure(kernels("numpy")).run(*TABLE_ONLY)
    table = (project.results / "summary.csv").read_text()
    for name in ("summary.csv", "summary.json"):
        path = project.results / name
        path.write_bytes(path.read_bytes()[:50])
        assert project.added_by(lambda: project.run(*TABLE_ONLY)) == []
        assert (project.results / "summary.csv").read_text() == table


def test_another_project_s_results_are_left_alone_though_they_have_a_raw_folder(project):
    make.write(project.results / "raw" / "day1.json", b"{}")
    theirs = make.write(project.results / "summary.csv", b"mine")
    assert "could overwrite" in project.cli("run", "--benchmarks=empty", status=2)
    assert theirs.read_bytes() == b"mine"


def test_ctrl_c_during_planning(project):
    (project.folder / "slow.py").write_text("import time\nopen('probed', 'w')\ntime.sleep(60)\n")
    run = project.configure(kernels("s", implementations={"s": {"adapter": "slow.py"}})).start()
    try:
        wait_until((project.folder / "probed").exists)
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(60) == 130
    finally:
        run.kill()
    assert "Traceback" not in (project.folder / "output.txt").read_text()

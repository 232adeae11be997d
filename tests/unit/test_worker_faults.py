"""What goes wrong around a worker is named for what it is."""

import time

import pytest

from onnxbench.measure import host, process
from onnxbench.worker import memory
from support import awkward_models as make
from support.direct import measure
from support.project import kernels

pytestmark = pytest.mark.usefixtures("here")


def with_open(here, body, arguments="path, request", **more):
    (here / "mine.py").write_text(
        "import os, subprocess, sys, time\n"
        "from onnxbench.adapters import numpy\n"
        "class Adapter(numpy.Adapter):\n"
        "    benchmarks = None\n"
        f"    def open(self, {arguments}):\n"
        f"        {body}\n"
        "        return super().open(path, request)\n"
    )
    return measure(**{**kernels("m", implementations={"m": {"adapter": "mine.py"}}), **more})


FRAMES = "''.join(f'  {n}: some::frame\\n' for n in range(900))"


@pytest.mark.parametrize(
    ("body", "arguments", "status", "said"),
    [
        ("pass", "path", "crashed", "fault in the adapter, which does not fit docs/adapters.md"),
        (
            "print('built for NumPy 1', flush=True); raise ImportError",
            "path, request",
            "unavailable",
            "ImportError: built for NumPy 1",
        ),
        (
            f"print('fatal: no such kernel\\n' + {FRAMES}, flush=True); os.abort()",
            "path, request",
            "crashed",
            "during open: fatal: no such kernel",
        ),
    ],
)
def test_the_reason_is_the_cause(here, body, arguments, status, said):
    row = with_open(here, body, arguments).row()
    assert (row["status"], said in row["reason"]) == (status, True), row["reason"]


def test_memory_that_a_child_process_holds_is_flagged(here):
    (here / "mine.py").write_text(
        "import subprocess\n"
        "from onnxbench.adapters import onnxruntime\n"
        "class Adapter(onnxruntime.Adapter):\n"
        "    def open(self, path, request):\n"
        "        self.server = subprocess.Popen(['sleep', '60'])\n"
        "        return super().open(path, request)\n"
    )
    measured = measure(
        implementations={"m": {"adapter": "mine.py"}},
        only="m,onnxruntime",
        run="inference",
        benchmarks={"inference": {"models": "gemm_chain"}},
    )
    flagged = [r for r in measured.rows() if "child_process" in r["flags"]]
    assert [(row["implementation"], row["metric"]) for row in flagged] == [("m", "peak_rss")]


def test_a_suspend_is_no_time_out_and_its_sample_is_taken_again(here, monkeypatch):
    real = time.monotonic

    def clock():
        """Every other worker meets a suspend, so it is the same if the sample is taken twice."""
        return real() + 3600 * ((len(list(here.glob("opened-*"))) + 1) // 2)

    monkeypatch.setattr(process.time, "monotonic", clock)
    (record,) = with_open(here, "open(f'opened-{os.getpid()}', 'w'); time.sleep(0.3)").records
    assert (record["status"], record["discarded_processes"]) == ("ok", 1)


def test_a_quota_on_a_parent_group_counts(here, monkeypatch):
    make.write(here / "groups/a/cpu.max", b"150000 100000\n")
    make.write(here / "groups/a/b/cpu.max", b"max 100000\n")
    read = host.read
    monkeypatch.setattr(host, "read", lambda p: "0::/a/b" if p == "/proc/self/cgroup" else read(p))
    monkeypatch.setattr(host, "CGROUPS", str(here / "groups"))
    assert host.cpu_quota() == 1.5


def test_a_system_without_a_high_water_mark_still_gives_a_peak(monkeypatch):
    usual = memory.read()["peak_bytes"]
    monkeypatch.setattr(memory, "_FIELDS", {})
    assert memory.read()["peak_bytes"] >= 0.9 * usual
    assert not memory.reset_peak()

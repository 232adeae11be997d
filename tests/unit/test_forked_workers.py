"""The operator cases of a round share their library's imports, and nothing else."""

import os
from pathlib import Path

import psutil
import pytest

from onnxbench.store import layout
from support.direct import measure, plan
from support.project import kernels

pytestmark = pytest.mark.usefixtures("here")

SIZES = (64, 128, 256)
ADAPTER = """
import os, subprocess, threading, time
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    def __init__(self, options):
        super().__init__(options)
        self.importer, self.opened = os.getpid(), []
        {at_import}

    def open(self, path, request):
        self.opened.append(size := request.inputs[0]["shape"][0])
        if size == 128:
            {in_the_middle}
        session = super().open(path, request)
        session.settings = lambda _: dict(
            importer=self.importer, opened=self.opened, pid=os.getpid()
        )
        return session
"""


def config(at_import="pass", in_the_middle="pass", names="a", **more):
    Path("own.py").write_text(ADAPTER.format(at_import=at_import, in_the_middle=in_the_middle))
    rivals = {name: {"adapter": "own.py"} for name in names}
    return kernels(*rivals, sizes=SIZES, implementations=rivals, interleave="turns", **more)


def nothing_is_left():
    mine = (p for p in psutil.process_iter(["cwd", "status"]) if p.pid != os.getpid())
    alive = [p for p in mine if p.info["cwd"] == os.getcwd() and p.info["status"] != "zombie"]
    return not psutil.wait_procs(alive, timeout=10)[1] and not any(Path(layout.SCRATCH).glob("*/"))


def test_each_rival_imports_once_in_a_round_and_each_sample_is_a_process_of_its_own():
    records = measure(**config(names="ab", samples=2)).records
    importers = {(r["implementation"], r["round"], r["effective"]["importer"]) for r in records}
    assert len(importers) == len({pid for _, _, pid in importers}) == 4
    assert len({record["effective"]["pid"] for record in records}) == len(records) == 12
    for record in records:
        assert record["effective"]["opened"] == [int(record["size"])]
        assert record["forked"]
        assert record["version"]
        assert record["metrics"]["latency"]["checked"]
    assert nothing_is_left()


@pytest.mark.parametrize(
    "at_import",
    [
        "threading.Thread(target=threading.Event().wait, daemon=True).start()",
        "os.open(os.devnull, os.O_RDONLY)",
        "subprocess.Popen(['sleep', '100'])",
        "os.mkdir(os.environ['XDG_CACHE_HOME'] + '/compiled')",
    ],
)
def test_a_library_whose_imports_a_fork_would_lose_or_share_is_not_forked(at_import):
    records = measure(**config(at_import)).records
    assert [(record["status"], record["forked"]) for record in records] == [("ok", False)] * 3
    assert len({record["effective"]["importer"] for record in records}) == 3
    assert nothing_is_left()


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("os.abort()", "crashed", "killed by signal 6"),
        ("os._exit(3)", "crashed", "exited with status 3"),
        ("os._exit(0)", "crashed", "exited with status 0"),
        ("raise RuntimeError('no such kernel')", "unsupported", "no such kernel"),
        ("time.sleep(1e6)", "timed_out", "no result within 3 s"),
        ("subprocess.Popen(['sleep', '100'])", "ok", ""),
    ],
)
def test_what_one_case_does_costs_no_other_case(fault, status, reason):
    records = measure(**config(in_the_middle=fault, timeout_s=3)).records
    assert [record["status"] for record in records] == ["ok", status, "ok"]
    assert reason in records[1]["reason"]
    assert not records[2]["child_processes"]
    assert nothing_is_left()


def test_a_file_read_at_import_counts_for_every_case_and_one_read_later_for_its_own(here):
    for name in ("early", "late"):
        (here / name).write_text("1")
    own = config("open('early').close()", "open('late').close()")
    measure(**own)
    for name, count in (("late", 1), ("early", 3)):
        (here / name).write_text("2")
        assert len(plan(own)[1].launches) == count


@pytest.mark.parametrize(
    ("more", "launches"),
    [
        ({"preset": "default"}, [3, 3]),
        ({"preset": "default", "interleave": "rounds"}, [1] * 12),
        ({"interleave": "turns", "sizes": range(1, 41)}, [30, 10, 30, 10]),
    ],
)
def test_a_job_has_a_limited_number_of_cases_of_one_round(more, launches):
    jobs = plan(kernels("numpy", "tract", **{"samples": 2, "sizes": SIZES, **more}))[1].jobs
    assert list(map(len, jobs)) == launches
    assert all(len({slots[0]["round"] for slots in job}) == 1 for job in jobs)

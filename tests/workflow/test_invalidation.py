"""Only what a change invalidates is measured again. The code under edit is a copy."""

import os
import shutil
from collections import Counter

import pytest

from onnxbench.store import layout
from support import awkward_models as make
from support.project import ROOT, Project, kernels

pytestmark = pytest.mark.slow


class Bench(Project):
    def __init__(self, folder):
        super().__init__(folder / "work")
        self.root = folder / "clone"
        self.package = self.root / "scripts" / "onnxbench"

    def measure(self, config, *arguments):
        """Who was measured."""
        self.configure(config)
        command = (
            "results/summary.csv",
            *(arguments or ("--cores", "2")),
            "--configfile",
            "config.yaml",
        )
        added = self.added_by(lambda: self.snakemake(*command, root=self.root))
        return Counter((r["implementation"], r["workload"]) for r in added)


def edit(path):
    path.write_text(path.read_text() + "\nEDITED = True\n")


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    for name in ("scripts", "rules", "config", "envs", "profiles"):
        shutil.copytree(ROOT / name, made.root / name)
    shutil.copy(ROOT / "Snakefile", made.root)
    return made


BOTH = {("onnxruntime", "Exp"): 1, ("numpy", "Exp"): 1}
CONFIG = kernels("onnxruntime", "numpy")


def test_what_changes_nothing(bench):
    assert bench.measure(CONFIG) == BOTH
    for folder in (bench.root, bench.results):
        for path in folder.rglob("*"):
            os.utime(path)
    assert bench.measure(CONFIG, "--cores", "8") == {}
    assert bench.measure(CONFIG, "--cores", "2", "--jobs", "2") == {}
    dry = ("results/summary.csv", "--dry-run", "--jobs", "2", "--configfile", "config.yaml")
    assert "Nothing to be done" in bench.snakemake(*dry, root=bench.root)
    for path in bench.package.rglob("*.py"):
        path.write_text(path.read_text().replace('"""', '"""Reworded. ', 1) + "\n# a comment\n")
    shutil.copytree(bench.package / "benchmarks" / "empty", bench.package / "benchmarks" / "new")
    edit(bench.package / "benchmarks" / "inference" / "measure.py")
    edit(bench.package / "report" / "figures.py")
    path = bench.package / "report" / "columns.py"
    path.write_text(path.read_text().replace("median=row.median", "median=-1"))
    assert bench.measure(CONFIG) == {}
    assert {row["median"] for row in bench.rows()} == {"-1"}


def test_more_samples_sizes_or_threads_add_only_those(bench):
    bench.measure({**CONFIG, "control": True})
    assert sum(bench.measure({**CONFIG, "control": True, "samples": 3}).values()) == 6
    assert not any("apart" in row["flags"] for row in bench.rows())
    wider = kernels("onnxruntime", "numpy", sizes=[8, 64], control=True)
    assert bench.measure(wider) == BOTH
    assert bench.measure({**wider, "threads": [1, 2]}) == {("onnxruntime", "Exp"): 2}
    assert bench.measure(kernels("numpy", sizes=[8])) == {}
    assert [(row["implementation"], row["size"], row["samples"]) for row in bench.rows()] == [
        ("numpy", "8", "1")
    ]


def test_an_adapter_s_code_or_options_and_their_revert(bench):
    bench.measure(CONFIG)
    first, adapter = bench.rows(), bench.package / "adapters" / "numpy.py"
    original = adapter.read_text()
    edit(adapter)
    assert bench.measure(CONFIG) == {("numpy", "Exp"): 1}
    options = {"onnxruntime": {"options": {"graph_optimization": "basic"}}}
    assert bench.measure({**CONFIG, "implementations": options}) == {("onnxruntime", "Exp"): 1}
    shutil.rmtree(bench.folder / ".snakemake")
    adapter.write_text(original)
    assert bench.measure(CONFIG) == {}
    assert bench.rows() == first


def test_a_rebuilt_library_and_a_user_s_adapter(bench):
    library = make.write(bench.folder / "mylib" / "__init__.py", b"__version__ = '1'\nBUILD = 1\n")
    adapter = make.write(
        bench.folder / "mine.py",
        b"from onnxbench.adapters import numpy\n"
        b"class Adapter(numpy.Adapter):\n    modules = ('mylib',)\n",
    )
    config = kernels("mine", "numpy", implementations={"mine": {"adapter": "mine.py"}})
    bench.measure(config)
    stamps = library.stat()
    library.write_text(library.read_text().replace("BUILD = 1", "BUILD = 2"))
    os.utime(library, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    assert bench.measure(config) == {("mine", "Exp"): 1}
    edit(adapter)
    assert bench.measure(config) == {("mine", "Exp"): 1}


def test_a_model_s_recipe_or_bytes_and_a_deleted_model(bench):
    net = make.mlp()
    data = make.write(bench.folder / "m.bin", make.detach(net.graph.initializer, "m.bin"))
    make.write(bench.folder / "m.onnx", net)
    settings = {"inference": {"models": ["gemm_chain", "m"], "implementations": ["onnxruntime"]}}
    config = {**CONFIG, "run": "inference", "benchmarks": settings, "models": {"m": "m.onnx"}}
    bench.measure(config)
    os.utime(data)
    config["models"]["gemm_chain"] = {"layers": 3}
    assert bench.measure(config) == {("onnxruntime", "gemm_chain"): 1}
    data.write_bytes(bytes(4) + data.read_bytes()[4:])
    assert bench.measure(config) == {("onnxruntime", "m"): 1}
    for path in (bench.folder / layout.MODELS).rglob("*.onnx"):
        path.unlink()
    assert set(bench.measure({**config, "samples": 2}).values()) == {1}
    assert {row["samples"] for row in bench.rows(status="ok")} == {"2"}


def test_other_hardware_or_measuring_code(bench):
    bench.measure(CONFIG)
    assert bench.measure({**CONFIG, "hardware": "another disk"}) == BOTH
    cores = os.sched_getaffinity(0)
    if len(cores) > 1:
        os.sched_setaffinity(0, {min(cores)})
        try:
            assert bench.measure(CONFIG) == BOTH
        finally:
            os.sched_setaffinity(0, cores)
    edit(bench.package / "worker" / "loop.py")
    assert bench.measure(CONFIG) == BOTH


def test_a_tuning_variable_is_recorded_and_never_served_old_figures(bench, monkeypatch):
    bench.measure(CONFIG)
    bench.cli("archive", "before.zip")
    for name in ("OMP_NUM_THREADS", "ORT_FEED_TOKEN", "COLUMNS"):
        monkeypatch.setenv(name, "777")
    assert bench.measure(CONFIG) == {}
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    assert bench.measure(CONFIG) == BOTH
    recorded = bench.records()[-1]["host"]["variables"]
    assert recorded["MALLOC_ARENA_MAX"] == "1"
    assert "777" not in recorded.values()
    said = bench.cli("compare", "before.zip", "results", "--margin", "10000")
    assert "variable MALLOC_ARENA_MAX: none -> 1" in said


def test_a_moved_folder_and_a_truncated_record(bench):
    bench.measure(CONFIG)
    bench.folder = bench.folder.rename(bench.folder.with_name("moved {a} 'é'"))
    bench.results = bench.folder / "results"
    assert bench.measure({**CONFIG, "samples": 2}) == BOTH
    path, content = next(iter(bench.raw().items()))
    (bench.results / path).write_bytes(content[:100])
    assert "is damaged" in bench.run("--", "results/summary.csv")
    assert {row["samples"] for row in bench.rows(status="ok")} == {"2"}
    assert [p.read_bytes() for p in (bench.folder / layout.DAMAGED).rglob("*.json.*")] == [
        content[:100]
    ]


def test_samples_stay_alone_and_in_order_without_the_scheduler_s_hook(bench):
    config = kernels("onnxruntime", "numpy", samples=3)
    bench.measure(config, "--cores", "8", "--no-hooks", "--set-threads", "measure=1")
    assert [record["round"] for record in bench.records()] == [0, 0, 1, 1, 2, 2]
    assert not any("overlap" in row["flags"] for row in bench.rows())

"""No figure outlives what it measured, and nothing that changed during a run is stored."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from onnxbench.engine import tasks
from onnxbench.libraries import environments, requirements
from onnxbench.measure.outcome import JobError
from onnxbench.plan import specs
from onnxbench.store import layout
from onnxbench.store.memo import Memo
from support import awkward_models as make
from support import direct
from support.project import faulty, kernels

ADAPTER = """
import ctypes, importlib, os, sys
from onnxbench.adapters import numpy
HERE = os.path.dirname(__file__)

class Adapter(numpy.Adapter):
    modules = {modules}
    options = {{"table": str}}
    file_options = ("table",)

    def __init__(self, options):
        super().__init__({{}})

    def version(self):
        {body}
"""


def write(path, text):
    return make.write(Path(path), text.encode())


def mine(body="return 1", modules=("numpy",), **entry):
    write("own/mine.py", ADAPTER.format(body=body, modules=modules))
    return kernels("mine", implementations={"mine": {"adapter": "own/mine.py", **entry}})


def version(config):
    return direct.measure(**config).row()["version"]


def missing(config):
    return len(direct.missing(direct.plan(config)[1]))


def prepared(config):
    """A run that has planned, and has not started a job yet."""
    plan = direct.plan(config)[1]
    specs.write(specs.of_plan(plan, 60), plan.steps)
    return plan


def run_steps(plan):
    for step in plan.steps:
        tasks.run("step", step.key)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("own/parts/deep/cost.py", "from parts.deep import cost; return cost.N"),
        ("own/cost.py", "return importlib.import_module('co' + 'st').N"),
        ("beside/cost.py", "sys.path.append(HERE + '/../beside'); import cost; return cost.N"),
    ],
)
def test_whatever_an_adapter_imports_counts(here, monkeypatch, path, body):
    monkeypatch.chdir(write("first/.keep", "").parent)
    config, part = mine(body), write(path, "N = 2")
    assert version(config) == "2"
    part.write_text('"""Reworded."""\nN = 2  # as it was')
    assert missing(config) == 0
    part.write_text("N = 20")
    assert version(config) == "20"
    part.write_text("N = 2")
    assert (missing(config), version(config)) == (0, "2")
    monkeypatch.chdir(shutil.copytree(here / "first", here / "second"))
    assert missing(config) == 0
    write(path, "N = 200")
    assert version(config) == "200"


def test_a_part_of_a_library_behind_links(here):
    write("own/mylib/__init__.py", "")
    write("one/table.txt", "2"), write("other/table.txt", "20")
    (here / "own/mylib/data").symlink_to(here / "one")
    (here / "own/mylib/loop").symlink_to(here)
    config = mine("return open(HERE + '/mylib/data/table.txt').read()", ("mylib",))
    assert version(config) == "2"
    (here / "own/mylib/data").unlink()
    (here / "own/mylib/data").symlink_to(here / "other")
    assert version(config) == "20"


@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_a_shared_library_whose_link_is_turned(here):
    config = mine("return ctypes.CDLL(HERE + '/libcost.so').cost()")
    for cost in ("2", "20"):
        source = write(f"{cost}.c", f"int cost(void) {{ return {cost}; }}")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", f"lib{cost}.so", source], check=True)
        (here / "own/libcost.so").unlink(missing_ok=True)
        (here / "own/libcost.so").symlink_to(here / f"lib{cost}.so")
        assert version(config) == cost


def test_an_option_s_file_is_found_beside_its_config_and_counts_by_content(here):
    mine()
    table = write("own/table.bin", "2")
    entry = "{mine: {adapter: mine.py, options: {table: table.bin}}}"
    write("own/more.yaml", f"implementations: {entry}")

    def case():
        base = direct.Layer("test", kernels("mine"), here)
        config = direct.resolved.load([here / "own/more.yaml"], base)
        return direct.plan(config)[1].due[0]

    first = case()
    assert first.spec["options"] == {"table": str(here / table)}
    table.write_text("3")
    assert case().key != first.key


@pytest.mark.parametrize("modules", [("mylib",), ("numpy",)])
def test_a_library_that_is_rebuilt_during_a_run(here, modules):
    library = write("own/mylib/__init__.py", "N = 2")
    config = {**mine("return importlib.import_module('mylib').N", modules), "samples": 3}
    plan = prepared(config)
    run_steps(plan)
    direct.take(direct.missing(plan)[0])
    library.touch()
    direct.take(direct.missing(plan)[1])
    library.write_text("N = 20")
    with pytest.raises(JobError, match=r"mylib.* changed during the run"):
        direct.take(direct.missing(plan)[2])
    library.write_text("N = 2")
    assert missing(config) == 1


@pytest.mark.parametrize("before_intake", [True, False])
def test_a_model_that_is_swapped_during_a_run(here, before_intake):
    net = make.mlp()
    data = make.write(here / "m.bin", make.detach(net.graph.initializer, "m.bin"))
    make.write(here / "m.onnx", net)
    config = {**direct.SMALL, "run": "inference", "only": "onnxruntime", "models": {"m": "m.onnx"}}
    plan, original, stamps = prepared(config), data.read_bytes(), data.stat()
    if not before_intake:
        run_steps(plan)
    data.write_bytes(bytes(len(original)))
    os.utime(data, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    with pytest.raises(JobError, match="changed during the run"):
        run_steps(plan) if before_intake else direct.take(direct.missing(plan)[0])
    data.write_bytes(original)
    assert {row["status"] for row in direct.measure(**config).rows()} == {"ok"}


def test_a_damaged_reference_convicts_nobody(here):
    config = kernels("numpy")
    plan = prepared(config)
    run_steps(plan)
    stored = [p for p in Path(layout.REFERENCES).rglob("*") if p.is_file() and p.suffix != ".json"]
    largest = max(stored, key=lambda path: (path.stat().st_size, path))
    largest.write_bytes(largest.read_bytes()[:-40] + bytes(40))
    with pytest.raises(JobError, match="damaged during the run"):
        direct.take(direct.missing(plan)[0])
    assert direct.measure(**config).row()["status"] == "ok"


@pytest.mark.parametrize(
    ("fault", "key", "limit"), [("hog", "memory_limit_mib", 200), ("hang", "timeout_s", 1)]
)
def test_a_failure_at_a_limit_goes_with_the_limit(here, fault, key, limit):
    config = kernels("f", samples=2 if fault == "hang" else 1, implementations={"f": faulty(fault)})
    assert direct.measure(**config, **{key: limit}).row()["status"] != "ok"
    assert missing({**config, key: limit}) == 0
    assert missing({**config, key: 2 * limit}) == missing(config) == config["samples"]


@pytest.mark.parametrize(("fault", "again"), [("killed", 1), ("abort", 0)])
def test_only_a_death_from_outside_is_tried_again(here, fault, again):
    config = kernels("f", implementations={"f": faulty(fault)})
    assert direct.measure(**config).row()["status"] == "crashed"
    assert missing(config) == again


@pytest.mark.parametrize(
    "line",
    [
        "./w/a-1-py3-none-any.whl",
        "w/a-1-py3-none-any.whl ; python_version > '3'",
        "a[fast] @ file://{here}/w/a-1-py3-none-any.whl",
        "a @ ./w/a-1-py3-none-any.whl --hash=sha256:00",
        "--find-links=w",
        "-e ./w",
        "-e w[fast]",
        "a[fast, small]@./w ; python_version > '3'",
        "a @ ./w/../my w",
        "-c inner.txt",
    ],
)
def test_a_local_wheel_counts_however_it_is_named(here, line):
    wheel = write("w/a-1-py3-none-any.whl", "1")
    (here / "my w").symlink_to("w")
    write("inner.txt", f"a @ file://{here / wheel}")
    listing = write("needs.txt", line.format(here=here))
    ways = [[str(here / listing)], [line.format(here=here)]]
    before = [environments.describe(wanted, None, Memo()).key for wanted in ways]
    wheel.write_text("22")
    assert not {environments.describe(wanted, None, Memo()).key for wanted in ways} & {*before}


@pytest.mark.parametrize("line", ["w", "w[fast]", "w>=1 ; python_version > '3'"])
def test_a_package_is_not_taken_for_a_folder_of_its_name(here, line):
    write("w/a.py", "")
    assert requirements.local_paths(line, str(here)) == []


def test_a_probe_that_is_killed_gives_a_row(here):
    write("dying.py", "import os\nos.kill(os.getpid(), 9)")
    config = kernels("d", "numpy", implementations={"d": {"adapter": "dying.py"}})
    (case,) = [c for c in direct.plan(config)[1].comparisons[0].cases if c.unavailable]
    assert "ended by a signal (Killed); run again" in case.unavailable


def test_a_library_without_a_wheel_for_this_platform_says_so(here, monkeypatch):
    needs = "Requires-Dist: a; sys_platform == 'none'\nRequires-Dist: b; sys_platform != 'none'"
    write("onnxbench-9.dist-info/METADATA", f"Name: onnxbench\n{needs}")
    monkeypatch.syspath_prepend(here)
    assert "it has no wheel for" in requirements.why_left_out("a")
    assert requirements.why_left_out("b") == ""

"""A figure holds while its worker would read, find and run the same, and no longer."""

import os
import py_compile
import shutil
import sys
from pathlib import Path

import pytest

from onnxbench.measure import launcher, variables
from onnxbench.measure.outcome import JobError
from onnxbench.plan import specs
from onnxbench.store import layout
from support import awkward_models as make
from support import direct
from support.project import kernels

ADAPTER = """
import ctypes, importlib.util, os, pathlib, runpy, subprocess, sys
from onnxbench.adapters import numpy
HERE = os.path.dirname(__file__)
FAR = {far!r}

def by_path(path):
    spec = importlib.util.spec_from_file_location("helper", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

def natively(path):
    libc, buffer = ctypes.CDLL(None), ctypes.create_string_buffer(99)
    descriptor = libc.open(path.encode(), 0)
    libc.read(descriptor, buffer, 98), libc.close(descriptor)
    return buffer.value.decode()

def optional(name):
    try:
        return importlib.import_module(name).N
    except ImportError:
        return 0

class Adapter(numpy.Adapter):
    modules = {modules}

    def version(self):
        {body}
"""
READERS = {
    "by path": ("far/path.py", "by_path(FAR + '/path.py').N"),
    "runpy": ("far/run.py", "runpy.run_path(FAR + '/run.py')['N']"),
    "open": ("far/open.txt", "open(FAR + '/open.txt').read()"),
    "pathlib": ("far/lib.txt", "pathlib.Path(FAR, 'lib.txt').read_text()"),
    "descriptor": ("far/os.txt", "os.read(os.open(FAR + '/os.txt', os.O_RDWR), 9)"),
    "numpy": ("far/np.txt", "sys.modules['numpy'].fromfile(FAR + '/np.txt', 'u1').sum()"),
    "relative": ("work/rel.txt", "open('rel.txt').read()"),
    "argument": ("far/cat.txt", "subprocess.check_output(['cat', FAR + '/cat.txt'])"),
    "shell": ("far/sh.txt", "os.popen(f'cat <{FAR}/sh.txt').read()"),
    "flag": ("far/flag", "os.path.exists(FAR + '/flag')"),
    "listing": ("far/plugins/one", "list(pathlib.Path(FAR, 'plugins').glob('*'))"),
    "optional": ("work/own/fast.py", "optional('fast')"),
    "optional part": ("work/own/parts/fast.py", "optional('parts.fast')"),
    "optional elsewhere": (
        "far/more/quick.py",
        "sys.path.append(FAR + '/more'), optional('quick')",
    ),
    "shadow": ("far/first/colorsys.py", "getattr(__import__('colorsys'), 'N', 0)"),
    "distribution": (
        "far/first/plug-1.dist-info/METADATA",
        "list(importlib.import_module('importlib.metadata').distributions(name='plug')) != []",
    ),
}
APPEARING = ("flag", "listing", "optional", "shadow", "distribution")
NATIVE = {
    "native": ("work/own/data/table.bin", "natively(HERE + '/data/table.bin')"),
    "native, by variable": ("far/tables/t.bin", "natively(os.environ['TABLES'] + '/t.bin')"),
    "child's own": ("work/inner.txt", "os.popen('cat in*.txt').read()"),
    "held": ("far/held.bin", "ctypes.CDLL(None).open((FAR + '/held.bin').encode(), 0) > 0"),
}


def write(path, text):
    return make.write(Path(path), text.encode())


@pytest.fixture
def far(here, monkeypatch):
    """A folder that has nothing to do with the working folder, which is `work` beside it."""
    for name in ("work", "far/first", "far/more", "far/plugins", "far/tables"):
        (here / name).mkdir(parents=True)
    monkeypatch.chdir(here / "work")
    return here / "far"


def mine(body, modules=("numpy",), **more):
    text = ADAPTER.format(body=body, modules=modules, far=os.path.abspath("../far"))
    write("own/mine.py", text)
    return kernels("mine", implementations={"mine": {"adapter": "own/mine.py"}}, **more)


def version(config):
    return direct.measure(**config).row()["version"]


def missing(config):
    return len(direct.plan(config)[1].launches)


@pytest.mark.slow
def test_all_that_a_worker_reads_looks_for_or_runs_counts(here, far, monkeypatch):
    readers = READERS | NATIVE if sys.platform == "linux" else READERS
    monkeypatch.setenv("PYTHONPATH", str(far / "first"))
    monkeypatch.setenv("TABLES", str(far / "tables"))
    write("own/parts/__init__.py", "")
    for name, (path, _) in readers.items():
        if not name.startswith(APPEARING):
            write(here / path, "N = 1")
    config = mine(f"return [{', '.join(code for _, code in readers.values())}]")
    (record,) = direct.measure(**config).records
    assert record["status"] == "ok"
    assert not any(file["path"].endswith((".txt", ".bin")) for file in record["loaded"])
    write("notes.txt", ""), write(far / "first/unrelated.py", ""), (far / "open.txt").touch()
    assert missing(config) == 0
    unseen = []
    for name, (path, _) in readers.items():
        write(here / path, "N = 2")
        if not missing(config):
            unseen.append(name)
        if name == "distribution":
            shutil.rmtree((here / path).parent)
        elif name.startswith(APPEARING):
            (here / path).unlink()
        else:
            write(here / path, "N = 1")
    assert (unseen, missing(config)) == ([], 0)
    shutil.rmtree(layout.STATE)
    assert missing(config) == 1


def test_a_data_file_moves_with_its_folder(here, far, monkeypatch):
    write("own/table.txt", "1")
    config = mine("return open(HERE + '/table.txt').read(), os.path.exists('flag')")
    direct.measure(**config)
    monkeypatch.chdir(shutil.copytree(here / "work", here / "copy"))
    assert missing(config) == 0
    write("flag", "")
    assert missing(config) == 1
    monkeypatch.chdir((here / "work").rename(here / "moved"))
    assert missing(config) == 0
    write("own/table.txt", "2")
    assert missing(config) == 1


def test_a_program_counts_by_what_the_path_finds(far, monkeypatch):
    for name in ("first", "more"):
        write(far / name / "tool", f"#!/bin/sh\necho {name}").chmod(0o755)
    monkeypatch.setenv("PATH", str(far / "more"), prepend=":")
    config = mine("return subprocess.check_output(['tool'], text=True).strip()")
    assert version(config) == "more"
    monkeypatch.setenv("PATH", str(far / "plugins"), prepend=":")
    assert missing(config) == 0
    monkeypatch.setenv("PATH", str(far / "first"), prepend=":")
    assert version(config) == "first"


@pytest.mark.parametrize("modules", [("numpy",), ("helper",)])
def test_a_helper_of_the_same_size_is_not_run_from_old_bytecode(far, modules):
    helper = write("own/helper.py", "N = 1")
    py_compile.compile(str(helper))
    stamps = helper.stat()
    helper.write_text("N = 2")
    os.utime(helper, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))
    assert version(mine("return optional('helper')", modules)) == "2"


def test_what_a_worker_read_before_it_crashed_counts(far):
    write("own/helper.py", "N = 1")
    config = mine("return 1")
    with open("own/mine.py", "a") as file:
        file.write("    def open(self, *given):\n        optional('helper') == 1 and os.abort()\n")
        file.write("        return super().open(*given)\n")
    assert direct.measure(**config).row()["status"] == "crashed"
    assert missing(config) == 0
    write("own/helper.py", "N = 22")
    assert direct.measure(**config).row()["status"] == "ok"


def test_what_a_worker_writes_itself_does_not_count(far):
    body = """import tempfile
        with tempfile.TemporaryDirectory() as folder, open("count", "a+") as file:
            os.listdir(folder), file.write("x"), file.seek(0)
            return len(file.read())"""
    config = mine(body, samples=2)
    found = direct.measure(**config).records
    assert (sorted(record["version"] for record in found), missing(config)) == (["1", "2"], 0)


def test_a_data_file_that_changes_during_a_run_stops_it(far):
    table = write(far / "table.txt", "1")
    config = mine("return open(FAR + '/table.txt').read()")
    direct.measure(**config)
    plan = direct.plan({**config, "samples": 2})[1]
    specs.write(specs.of_plan(plan, 60), [])
    table.write_text("2")
    with pytest.raises(JobError, match=r"table\.txt changed during the run"):
        launcher.take_all(plan.jobs[0], "job")


REFERENCE = """
import importlib, os
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        session = super().open(path, request)
        run, shift = session.run, importlib.import_module("shi" + "ft").N
        shift += int(os.environ.get("SHIFT", 0))
        session.run = lambda feeds: [output + shift for output in run(feeds)]
        return session
"""


def test_a_helper_of_the_reference_makes_the_checks_anew(here, monkeypatch):
    make.write(here / "m.onnx", make.mlp())
    write("judge.py", REFERENCE)
    config = {**direct.SMALL, "run": "session_init", "only": "onnxruntime", "reference": "judge"}
    config |= {"models": {"m": "m.onnx"}, "implementations": {"judge": {"adapter": "judge.py"}}}
    for shift, status in (("N = 9", "wrong_output"), ("N = 0", "ok")):
        write("shift.py", shift)
        assert status in {row["status"] for row in direct.measure(**config).rows()}
    assert {row["status"] for row in direct.measure(**config).rows()} == {"ok"}
    shutil.rmtree(layout.REFERENCES)
    assert missing(config) == 0
    write("shift.py", "N = 5")
    assert missing(config) == 1
    write("shift.py", "N = 0")
    monkeypatch.setenv("SHIFT", "9")
    assert "wrong_output" in {row["status"] for row in direct.measure(**config).rows()}


def test_a_built_in_library_needs_no_working_file(here):
    config = kernels("onnxruntime")
    (record,) = direct.measure(**config).records
    assert record["has_private_reads"] is False
    shutil.rmtree(layout.STATE)
    assert missing(config) == 0


def test_a_dependency_that_is_edited_by_hand_counts(far, monkeypatch):
    home = far / "site-packages"
    monkeypatch.setenv("PYTHONPATH", str(home))
    for name, needs in (("mylib", "Requires-Dist: below"), ("below", "")):
        write(home / name / "__init__.py", "N = 1")
        write(home / f"{name}-1.dist-info/METADATA", f"Name: {name}\n{needs}")
        write(home / f"{name}-1.dist-info/RECORD", f"{name}/__init__.py,sha256=x,5")
    config = mine("return optional('below')", ("mylib",))
    assert version(config) == "1"
    write(home / "below/__init__.py", "N = 2")
    assert missing(config) == 1


NEW_SESSION = {
    **dict.fromkeys(("TERM_SESSION_ID", "WINDOWID", "TMUX_PANE", "SSH_CONNECTION", "SHLVL"), "77"),
    **dict.fromkeys(("GITHUB_RUN_ID", "CI_JOB_ID", "SLURM_JOB_ID", "OLDPWD", "LANG"), "77"),
    **dict.fromkeys(("HF_TOKEN", "GH_PAT", "AWS_SECRET_ACCESS_KEY"), "r0tated-0123456789"),
}


def test_a_variable_counts_or_no_worker_gets_it(far, monkeypatch):
    config = mine(
        "return [os.getenv('MY_LIB_' + 'FAST'), os.getenv('TMUX' + '_PANE'), os.getenv('CI')]"
    )
    monkeypatch.delenv("CI", raising=False)
    for name, value in NEW_SESSION.items():
        monkeypatch.setenv(name, value)
    assert version(config) == "[None, None, None]"
    for name, value in NEW_SESSION.items():
        monkeypatch.setenv(name, f"{value}8")
    assert missing(config) == 0
    monkeypatch.setenv("MY_LIB_FAST", "1")
    monkeypatch.setenv("CI", "true")
    assert version(config) == "['1', None, 'true']"
    monkeypatch.delenv("CI")
    assert missing(config) == 1
    monkeypatch.delenv("MY_LIB_FAST")
    assert missing(config) == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [("MY_LIB_FAST", ""), ("CACHE_KEY", "fast"), ("PIN_THREADS", "4"), ("EOS_TOKEN", "1")],
)
def test_a_setting_counts_and_is_named_though_it_sounds_secret(here, monkeypatch, name, value):
    before = variables.digest()
    assert variables.notice_of_changes() is None
    monkeypatch.setenv(name, value)
    assert variables.digest() != before
    assert f": {name}. " in variables.notice_of_changes()


def test_wrapped_functions_behave_as_the_originals(far):
    body = """import io, pickle, shutil
        class Holder:
            stat, opener = os.stat, io.open
        Holder().stat("."), Holder().opener(file=__file__).close(), os.stat(1)
        same = [pickle.loads(pickle.dumps(each)) is each for each in (open, os.stat)]
        return [*same, os.stat in os.supports_fd, shutil.rmtree.avoids_symlink_attacks]"""
    assert version(mine(body)) == str([True] * 4)

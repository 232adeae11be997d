"""Real environments, built by the rule, from an installed wheel."""

import importlib.metadata
import os
import re
import site
import sys
import zipfile

import pytest
import uv

from onnxbench import records
from onnxbench.engine import tasks
from onnxbench.libraries import environments
from onnxbench.store import layout
from onnxbench.store.memo import Memo
from support import awkward_models as make
from support.project import ROOT, TABLE_ONLY, Project, kernels

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An interpreter that has our wheel, and borrows the dependencies of this one."""
    setup = Project(tmp_path_factory.mktemp("wheel"))
    setup.execute(
        uv.find_uv_bin(),
        "build",
        "--wheel",
        "--no-build-isolation",
        "--python",
        sys.executable,
        "--out-dir",
        "dist",
        ROOT,
    )
    setup.execute(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = setup.folder / "venv" / "bin" / "python"
    setup.execute(
        uv.find_uv_bin(),
        "pip",
        "install",
        "--no-deps",
        "--python",
        python,
        *setup.folder.glob("dist/*.whl"),
    )
    (packages,) = setup.folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    assert str(packages) in setup.execute(
        python, "-c", "import onnxbench; print(onnxbench.__file__)"
    )
    return python


def test_old_versions_and_openvino_beside_the_current_ones(installed, tmp_path):
    implementations = {
        "ort_old": {"adapter": "onnxruntime", "requirements": "onnxruntime==1.30.0"},
        "tract_old": {"adapter": "tract", "requirements": ["tract==0.22.1"]},
    }
    project = Project(tmp_path / "with space", installed)
    config = {**kernels(), "implementations": implementations, "run": "inference", "benchmarks": {}}
    project.configure(config).run(
        "--implementations", "onnxruntime,ort_old,tract,tract_old,openvino"
    )
    assert {row["reason"] for row in project.rows()} == {""}
    assert not any("unchecked" in row["flags"] for row in project.rows())
    versions = {row["implementation"]: row["version"] for row in project.rows()}
    assert versions.pop("openvino").startswith("2026.")
    current = {name: importlib.metadata.version(name) for name in ("onnxruntime", "tract")}
    assert versions == {**current, "ort_old": "1.30.0", "tract_old": "0.22.1"}
    for record in project.records():
        if record["implementation"] != "openvino":
            assert (".onnxbench/envs" in record["module_path"]) == (
                record["implementation"] not in current
            )

    (found,) = project.folder.glob(f"{layout.ENVS}/*/venv/lib/*/*/onnxruntime-1.30.0.dist-info")
    old = str(found.parents[3] / "bin" / "python")
    named = {
        "named": {"adapter": "onnxruntime", "python": old},
        "blind": {"adapter": "tract", "python": old},
    }
    project.configure(kernels("named", "blind", implementations=named)).run(*TABLE_ONLY)
    assert project.row(implementation="named")["version"] == "1.30.0"
    assert (
        "tract is not installed"
        in project.row(implementation="blind", status="unavailable")["reason"]
    )


def write_wheel(path, content):
    info = "mylib-1.0.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("mylib.py", content)
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: mylib\nVersion: 1.0\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


def test_an_environment_that_failed_is_picked_up_once_it_can_be_built(project):
    config = kernels(
        "numpy",
        "mine",
        implementations={
            "mine": {"adapter": "numpy", "requirements": ["./mylib-1.0-py3-none-any.whl"]}
        },
    )
    wheel = project.folder / "mylib-1.0-py3-none-any.whl"
    wheel.write_text("not a wheel")
    project.configure(config).run(*TABLE_ONLY)
    assert re.search(
        "could not be built: .*mylib.*run again",
        project.row(implementation="mine", status="unavailable")["reason"],
    )
    write_wheel(wheel, "BUILD = 1")
    assert [r["implementation"] for r in project.added_by(lambda: project.run(*TABLE_ONLY))] == [
        "mine"
    ]
    assert project.row(implementation="mine")["status"] == "ok"
    assert "Nothing to be done" in project.run(*TABLE_ONLY)


BACKEND = """
import pathlib, time, zipfile

def build_wheel(folder, *_):
    pathlib.Path("target/log").write_text(str(time.time()))
    with zipfile.ZipFile(f"{folder}/mylib-1.0-py3-none-any.whl", "w") as wheel:
        wheel.write("target/mylib.py", "mylib.py")
        about = "mylib-1.0.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\\nName: mylib\\nVersion: 1.0")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{about}/RECORD", "")
    return "mylib-1.0-py3-none-any.whl"
"""


def test_a_source_folder_s_build_products_count_and_no_home_is_needed(here, monkeypatch):
    settings = b"[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']"
    make.write(here / "source/pyproject.toml", settings)
    make.write(here / "source/b.py", BACKEND.encode())

    def described():
        return environments.describe([f"mylib @ file://{here}/source"], None, Memo())

    monkeypatch.setenv("HOME", "/dev/null")
    for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    for content in (b"N = 2", b"N = 20"):
        make.write(here / "source/target/mylib.py", content)
        assert "has not been built" in described().problem()
        spec = {**described().spec(), "output": described().status_file}
        records.write_json(layout.spec_path("e"), spec)
        tasks.run("environment", "e")
        assert described().problem() is None
        assert next(here.glob(".onnxbench/envs/**/mylib.py")).read_bytes() == content


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="that release has no wheel for this Python")
def test_a_release_that_needs_numpy_1_gets_it_and_rivals_are_warned(project):
    old = {"old": {"adapter": "onnxruntime", "requirements": "onnxruntime==1.17.1"}}
    project.configure(kernels("onnxruntime", "old", implementations=old)).run(*TABLE_ONLY)
    assert project.row(implementation="old")["status"] == "ok"
    warnings = " ".join(records.read_json(project.results / "summary.json")["warnings"])
    assert re.search(r"Rivals differ in numpy: 1\.[\d.]+ for old; 2", warnings)
    assert "differ in onnxruntime" not in warnings


def test_the_same_requirements_are_tried_again(project, monkeypatch):
    config = kernels(
        "numpy", "mine", implementations={"mine": {"adapter": "numpy", "requirements": "numpy"}}
    )
    with monkeypatch.context() as offline:
        offline.setenv("UV_OFFLINE", "1")
        offline.setenv("UV_CACHE_DIR", str(project.folder / "empty-cache"))
        offline.setenv("PIP_CONFIG_FILE", os.devnull)  # it may name a folder of wheels
        for name in [name for name in os.environ if name.endswith(("INDEX_URL", "FIND_LINKS"))]:
            offline.delenv(name)
        project.configure(config).run(*TABLE_ONLY)
    assert project.row(implementation="mine")["status"] == "unavailable"
    project.run(*TABLE_ONLY)
    assert project.row(implementation="mine")["status"] == "ok"


def test_an_interpreter_is_chosen_by_version_despite_a_failing_shim(project, monkeypatch):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    (project.folder / "versions" / "none" / "bin").mkdir(parents=True)
    make.write(project.folder / "shims" / f"python{version}", b"#!/bin/sh\nexit 127\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.folder / "shims"), prepend=":")
    entry = {"adapter": "numpy", "requirements": "numpy"}
    implementations = {
        "same": {**entry, "python_version": version},
        "none": {**entry, "python_version": "3.99"},
    }
    project.configure(kernels("same", "none", implementations=implementations)).run(*TABLE_ONLY)
    assert project.row(implementation="same")["status"] == "ok"
    assert "install Python 3.99" in project.row(implementation="none")["reason"]


def test_the_example_config_runs(project):
    project.cli(
        "run", "--configfile", ROOT / "config" / "example.yaml", "--samples", "1", *TABLE_ONLY
    )
    assert {row["status"] for row in project.rows()} == {"ok"}
    assert project.row(benchmark="kernels", implementation="onnxruntime")["baseline"] == "ort_old"

"""One run with a secret in every channel. All of its results/ can be uploaded, and then used."""

import json
import os
import re
import shutil

import pytest

import onnxbench
from support import awkward_models as make
from support.project import ROOT, Project
from support.published import leaks

pytestmark = pytest.mark.slow

ADAPTER = """
import base64, os, sys
from onnxbench.adapters import onnxruntime

sys.path.append(os.environ["HELPERS"])
sys.dont_write_bytecode = True

class Adapter(onnxruntime.Adapter):
    options = {"password": str, "how": str, "table": str}
    file_options = ("table",)
    checks_options = False

    def __init__(self, options):
        super().__init__({})
        self.given = options
        __import__("helper")

    def open(self, path, request):
        names = ("GH_PAT", "PLAIN", "DATABASE", "SLURMD_NODENAME", "HELPERS")
        values = [os.environ[name] for name in names]
        said = f"{self.given} {values} {values[0][:15]} {os.path.abspath(path)} {__file__}"
        if self.given["how"] == "raise":
            raise RuntimeError(said)
        if self.given["how"] == "abort":
            print("error:", "x " * 190, os.environ["GH_PAT"], said, file=sys.stderr, flush=True)
            os.abort()
        session = super().open(path, request)
        session.settings = lambda feeds: {"said": said, values[0]: 1}
        return session
"""
TABLE = """
    command_line = {"account": "whose it is"}

    def outputs(self, plan):
        yield from super().outputs(plan)
        yield Table("lengths", ["length"], lambda _: [{"length": len(self.settings.account)}])
"""
VARIABLES = {
    "GH_PAT": "ghp_S3CRET1a2b3c4d5e6f7g8h",
    "PLAIN": "just S3CRET words",
    "DATABASE": "postgres://me:S3CRET-db@S3CRET.invalid/db",
    "SLURMD_NODENAME": "S3CRET-node",
    "OMP_ANYTHING": "S3CRET-9x",
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    top = tmp_path_factory.mktemp("S3CRET-top")
    outside, project = top / "S3CRET outside", Project(top / "S3CRET-work")
    make.write(outside / "net.onnx", make.mlp())
    for name, text in {"mine.py": ADAPTER, "helper.py": "", "table.txt": ""}.items():
        (outside / name).write_text(text)
    own = shutil.copytree(ROOT / "docs/examples/after_pause", outside / "own") / "definition.py"
    text = own.read_text().replace("Point\n", "Point, Table\n", 1) + TABLE
    own.write_text(text.replace("(0, 50)\n", "(0,)\n    account: str = ''\n"))
    options = {"password": "S3CRET pw", "table": str(outside / "table.txt")}
    rivals = {
        how: {"adapter": str(outside / "mine.py"), "options": {**options, "how": how}}
        for how in ("works", "raise", "abort")
    }
    rivals["series"] = {"adapter": "numpy", "versions": ["https://h.invalid/a.zip?sig=S3CRET"]}
    rivals["absent"] = {"adapter": "onnxruntime", "python": str(outside / "venv/bin/python")}
    rivals["wheel"] = {
        "adapter": "onnxruntime",
        "requirements": str(outside / "a-1-py3-none-any.whl"),
    }
    config = {
        "preset": "smoke",
        "samples": 1,
        "floor": False,
        "control": False,
        "run": "own,inference",
    }
    config |= {"implementations": rivals, "only": ["works", "raise", "abort", "absent", "wheel"]}
    config |= {
        "benchmarks": {"own": {"path": str(own.parent)}, "inference": {"implementations": "works"}},
        "baseline": "works",
    }
    project.configure({**config, "build": "TOKEN=S3CRET make", "reference": "raise"})
    project.arguments = [outside / "net.onnx", "--account", "S3CRET-account", "--"]
    project.arguments += ["--default-resources", "site=S3CRET"]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**VARIABLES, "HELPERS": outside, "LD_LIBRARY_PATH": outside}.items():
            patch.setenv(name, str(value))
        project.run(*project.arguments)
        yield project


def test_nothing_private_is_in_the_results_the_archive_or_snakemake_s_report(ran):
    ran.cli("archive", "run.zip")
    ran.snakemake("--report", "report.zip")
    private = "|".join(["S3CRET", re.escape(str(ROOT)), re.escape(str(ran.folder.parents[1]))])
    assert leaks(private, ran.results, ran.folder / "run.zip", ran.folder / "report.zip") == {}
    assert leaks("S3CRET", ran.folder / ".onnxbench")
    folders = {path.name for path in ran.results.iterdir() if path.is_dir()}
    assert folders == {"raw", "figures"}


def test_provenance_still_tells_what_was_measured(ran):
    statuses = {row["implementation"]: row["status"] for row in ran.rows(benchmark="own")}
    assert statuses == {
        "works": "ok",
        "raise": "unsupported",
        "abort": "crashed",
        "absent": "unavailable",
        "wheel": "unavailable",
    }
    assert "hidden:$GH_PAT" in ran.row(implementation="raise", benchmark="own")["reason"]
    assert any(".../mine.py" in str(record.get("effective")) for record in ran.records())
    manifest = json.loads((ran.results / "manifest.json").read_text())
    assert manifest["models"]["net"]["path"] == ".../net.onnx"
    assert len(manifest["models"]["net"]["sha256"]) == 64
    assert (
        ran.row(implementation="works", benchmark="own")["version"]
        == manifest["packages"]["onnxruntime"]
    )
    assert {node for node, _, _ in manifest["job_spans"]} == {ran.records()[0]["host"]["node"]}
    assert (ran.results / "lengths.csv").read_text() == "length\n14\n"


def test_the_stored_config_says_what_to_write_back(ran):
    said = ran.cli("run", "--configfile", "results/config.yaml", "--directory", "x", status=2)
    for place in ("models.net.path (.../net.onnx)", "benchmarks.own.path", "own.account"):
        assert place in said


def test_a_second_run_does_nothing(ran):
    assert "Nothing to be done" in ran.run(*ran.arguments)


def test_a_copy_of_the_results_alone_serves_every_command(ran):
    copy = Project(ran.folder.with_name("copy"))
    shutil.copytree(ran.results, copy.results, ignore=shutil.ignore_patterns(".*"))
    shutil.copy(ran.folder / "config.yaml", copy.folder)
    assert len(onnxbench.load(copy.results).summary.query("benchmark == 'own'")) == 5
    assert "0 superseded" in copy.cli("prune")

    def reports():
        names = ("lengths.csv", "figures/own.png", "report.html", "summary.json")
        return [(copy.results / name).read_bytes() for name in names]

    before = reports()
    copy.cli("report", "results")
    assert reports() == before
    os.remove(copy.results / "report.html")
    copy.cli("report", "results")
    assert reports()[:2] == before[:2]
    copy.run(*ran.arguments)
    assert b"lengths" in reports()[2]

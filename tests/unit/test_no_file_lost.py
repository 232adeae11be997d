"""Nothing is deleted or overwritten unless we wrote it, and no damaged record blocks a folder."""

import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import onnxbench
from onnxbench import cli
from onnxbench.engine import lock, reporting
from onnxbench.errors import Refused
from onnxbench.store import layout, receipts, work_folder
from support import awkward_models as make
from support import direct
from support.project import ROOT, kernels
from support.published import leaks

RESULTS = Path("results")
OLD = ROOT / "tests/data/release-3a6e05a.zip"
pytestmark = pytest.mark.usefixtures("here")


def everything(folder=Path()):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_our_own_unchanged_leftovers_are_deleted(capsys):
    ours = [make.write(RESULTS / name, b"ours") for name in ("figures/a.png", "b.csv", "c.csv")]
    receipts.note(RESULTS, *ours)
    ours[2].write_bytes(b"edited")
    names = ("figures/inference-2026-12-01.png", "figures/inference.png", "choices.csv")
    theirs = [make.write(RESULTS / name, b"theirs") for name in names]
    reporting.write("summary", direct.measure(**kernels("numpy")).typed, RESULTS)
    assert [path.exists() for path in (*ours, *theirs)] == [False, False, True, True, True, True]

    for path in theirs:
        with pytest.raises(Refused, match="does not come from onnxbench"):
            receipts.claim(RESULTS, [path])
    receipts.claim(RESULTS, [ours[2]])
    assert list(everything(Path(layout.REPLACED)).values()) == [b"edited"]
    assert "a copy is kept" in capsys.readouterr().err


def test_an_edited_report_outlives_the_withdrawal_of_a_gate():
    reporting.everything(direct.measure(**kernels("numpy")).typed, RESULTS)
    (RESULTS / "summary.xlsx").write_bytes(b"with my notes")
    lock.withdraw_gate_outcome(is_gate=True)
    assert not (RESULTS / "summary.xlsx").exists()
    assert b"with my notes" in everything(Path(layout.REPLACED)).values()


def test_a_receipt_cannot_name_a_file_outside_the_results():
    outside = make.write(Path("table.csv"), b"mine")
    lines = [{"path": path, "sha256": None} for path in ("../table.csv", str(outside.absolute()))]
    make.write(Path(layout.RECEIPTS), "\n".join([*map(json.dumps, lines), "[", "3"]).encode())
    receipts.remove_others(RESULTS, set())
    assert outside.exists()


def test_a_history_figure_replaces_only_its_like():
    from PIL import Image

    Image.new("L", (1, 1)).save(path := Path("a.png"))
    assert receipts.place_for_figure(path) == Path("a.2.png")
    receipts.sign_figure(path)
    assert receipts.place_for_figure(path) == path
    with Image.open(path) as signed:
        signed.point(lambda _: 9).save(path)
    assert receipts.place_for_figure(path) == Path("a.2.png")


def test_prune_takes_only_repeats_of_the_very_same_work(capsys):
    def measure(folder, **more):
        models = {"model": f"{folder}/model.onnx"}
        direct.measure(models=models, run="inference", only="onnxruntime", **more)
        return set(Path(layout.RAW).rglob("*.json"))

    for name in ("bert", "resnet"):
        model = make.mlp()
        model.doc_string = name
        make.write(Path(name, "model.onnx"), model)
    (bert,) = measure("bert")
    (first,) = measure("resnet") - {bert}
    copies = [shutil.copy(first, first.with_name(n)) for n in ("a0-r0-t0 copy.json", "keep.json")]
    before = measure("resnet", again=True)
    assert cli.main(["prune", "--remove"]) == 0
    assert before - set(Path(layout.RAW).rglob("*.json")) == {first}
    assert cli.main(["prune", "--remove", "--unused"]) == 0
    assert [path.exists() for path in (bert, *copies)] == [False, True, True]


def test_any_damaged_record_is_set_aside_and_measured_again():
    config, chance = kernels("numpy"), random.Random(0)
    direct.measure(**config)
    (path,) = Path(layout.RAW).rglob("*.json")
    whole = path.read_text()
    damage = [("format_version", 99), ("started_at", -1), ("ended_at", 1e300), ("round", True)]
    damaged = [{**json.loads(whole), key: value} for key, value in damage]
    while len(damaged) < 25:
        record = place = json.loads(whole)
        while isinstance(inner := place[key := chance.choice(list(place))], dict) and inner:
            place = inner
        place[key] = chance.choice([None, -1, "odd", [[]], {"a": None}])
        if chance.random() < 0.3:
            del place[key]
        if record != json.loads(whole):
            damaged.append(record)
    for record in damaged:
        path.write_text(json.dumps(record))
        made = direct.plan(config)[1]
        assert (list(made.ledger.shelf.damaged), len(direct.missing(made))) == ([str(path)], 1)
    assert direct.measure(**config).row()["status"] == "ok"
    assert len(everything(Path(layout.DAMAGED))) == 1

    record = json.loads(path.read_text())
    record["metrics"]["latency"]["value"] *= -1
    path.write_text(json.dumps(record))
    with pytest.raises(Refused, match="is negative"):
        onnxbench.load("results")


def unpack_old():
    with zipfile.ZipFile(OLD) as archive:
        archive.extractall(RESULTS)


def test_a_read_only_folder_is_read_and_never_gives_a_traceback(here):
    def run(*arguments):
        bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        command = [*bound, sys.executable, "-m", "onnxbench", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr

    unpack_old()
    (here / "out").mkdir()
    before = everything()
    for folder in (here, RESULTS):
        folder.chmod(0o555)
    assert run("prune") == run("archive", "out/a.zip") == (0, "")
    for command in (["run", "--preset=smoke"], ["report", "results"], ["prune", "--remove"]):
        status, said = run(*command)
        assert (status, "it is read-only" in said, "Traceback" in said) == (2, True, False)
    assert everything().keys() - before.keys() == {Path("out/a.zip")}


def test_an_earlier_release_s_folder_is_migrated_and_loses_nothing(monkeypatch):
    monkeypatch.setenv("GH_PAT", "S3CRET-variable")
    unpack_old()
    for path in RESULTS.rglob("*.json"):
        stored = json.loads(path.read_text())
        stored["host"]["node"] = "S3CRET-node"
        stored["host"]["variables"] = {"ORT_A": "hidden:5e884898", "OMP_B": "S3CRET-1x"}
        if "config" in stored:
            stored["config"]["build"] = stored["command"] = "TOKEN=S3CRET make"
            stored["job_spans"] = [["S3CRET-node", 1.0, 2.0]]
        else:
            stored["module_path"] = "/mnt/S3CRET place/lib/__init__.py"
            stored["reason"] = "S3CRET-node said S3CRET-variable"
            unlisted = stored
        path.write_text(json.dumps(stored))
    make.write(RESULTS / "raw/a/b/c/a0-r0-t0.json", json.dumps(unlisted).encode())
    make.write(RESULTS / "raw/a/b/c/a0-r1-t0.json", b'{"S3CRET')
    key = "m-0123456789abcdef"
    for name in (
        *(".state/lock", ".state/specs/a.json", f"envs/{key[2:]}/status.json", "report.html"),
        *(f"models/own/{key}/model.onnx", f"references/{key}/inputs.bin", "logs/page.log"),
        *("logs/measure/a/b.log", "damaged/a/b/c/a0-r0-t0.json.1", "bisect/0123456789-abcdef/x"),
    ):
        make.write(RESULTS / name, f"S3CRET {name}".encode())
    names = ("models/mine.onnx", "logs/mine.log", "figures/inference-2026-12-01.png", "notes.csv")
    theirs = [make.write(RESULTS / name, name.encode()) for name in names]
    before, table = everything(), onnxbench.load("results").summary
    assert everything() == before

    assert cli.main(["report", "results"]) == 0
    assert leaks("S3CRET|5e884898", RESULTS) == {}
    assert all(path.exists() for path in theirs)
    assert set(before.values()) <= set(everything().values())
    assert onnxbench.load("results").summary.equals(table)


def test_a_live_run_of_an_earlier_release_is_left_alone():
    import filelock

    with filelock.FileLock("results/.state/lock"), pytest.raises(Refused, match="another run"):
        lock.acquire()


def test_working_files_follow_a_link_to_another_disk(here):
    import tempfile

    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == here.stat().st_dev:
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as disk:
        (target := Path(disk, "out")).mkdir()
        RESULTS.symlink_to(target)
        work_folder.make()
        assert os.stat(layout.STATE).st_dev == target.stat().st_dev
        assert list(target.iterdir()) == []

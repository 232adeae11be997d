"""A damaged or oversized run is refused with its cause, by every command that reads one."""

import json
import random
import re
import struct
import tracemalloc
import zipfile

import pytest

import onnxbench
from onnxbench import catalogue, cli, records
from onnxbench.errors import Refused
from onnxbench.report import json_summary
from onnxbench.runs import loader
from support.project import ROOT

OLD = ROOT / "tests" / "data" / "format-1.zip"
with zipfile.ZipFile(OLD) as _old:
    MEMBERS = {name: _old.read(name) for name in _old.namelist()}
RECORD = next(name for name in MEMBERS if name.startswith("raw/kernels") and "numpy" in name)


def packed(path, changed, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in (MEMBERS | changed).items():
            archive.writestr(name, content)
    return path


def patched(path, offset, layout, value):
    """With one field of the manifest's entry in the archive's directory overwritten."""
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, content.rindex(b"manifest.json") - 46 + offset, value)
    path.write_bytes(content)
    return path


def edited(member, *keys, to):
    document = place = json.loads(MEMBERS[member])
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = to
    return {member: json.dumps(document)}


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"manifest.json": "[]"}, "not a JSON object"),
        ({"manifest.json": "[" * 100_000}, "nested too deeply"),
        (edited("manifest.json", "comparisons", to={"a": 1}), "'comparisons' is wrong.*array"),
        (edited("manifest.json", "comparisons", to=[{}]), "'comparisons.0.benchmark' is missing"),
        (edited("manifest.json", "comparisons", 0, "cases", to=[{}]), "0.records' is missing"),
        (edited("manifest.json", "benchmarks", "kernels", to=1), "kernels' is wrong.*object"),
        (edited("manifest.json", "packages", to=["x"]), "'packages' is wrong.*object"),
        (edited(RECORD, "metrics", to={}), "no status for latency"),
        (edited(RECORD, "metrics", "latency", "value", to="3"), "value' is wrong.*number"),
        (edited(RECORD, "metrics", "latency", "value", to=float("nan")), "it holds NaN"),
        (edited(RECORD, "host", to=None), "'host' is wrong.*object"),
        (
            edited("manifest.json", "comparisons", 0, "cases", 0, "records", to=["envs/x.json"]),
            "outside the run",
        ),
    ],
)
def test_every_reader_names_the_damage(changed, said, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(packed(tmp_path / "bad.zip", changed)) as archive:
        archive.extractall("run/results")
    for command in (
        ["report", "bad.zip"],
        ["compare", str(OLD), "run"],
        ["archive", "new.zip", "--directory", "run"],
        ["prune", "--remove", "--directory", "run"],
    ):
        assert cli.main(command) == 2, command
        assert re.search(said, capsys.readouterr().err), command
    with pytest.raises(Refused, match=said):
        onnxbench.load("bad.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.zip", "run"]


@pytest.mark.parametrize(
    ("offset", "value", "said"),
    [(8, 1, "is encrypted"), (10, 9, "Deflate64"), (16, 0, "is damaged"), (6, 999, "not an arch")],
)
def test_an_archive_that_zipfile_cannot_read(offset, value, said, tmp_path):
    with pytest.raises(Refused, match=said):
        onnxbench.load(patched(packed(tmp_path / "bad.zip", {}), offset, "<H", value))


@pytest.mark.parametrize(
    ("piece", "claimed", "said"),
    [(b"    ", None, "the limit"), (b"    ", 100, "is damaged"), (b"{},", None, "the limit")],
)
def test_a_small_archive_cannot_fill_the_memory(piece, claimed, said, tmp_path):
    path = packed(tmp_path / "bomb.zip", {"manifest.json": b"[" + piece * 17_000_000 + b"{}]"})
    if claimed:
        patched(path, 24, "<I", claimed)
    onnxbench.load(OLD)  # so that no import is counted
    tracemalloc.start()
    with pytest.raises(Refused, match=said):
        onnxbench.load(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (150 if piece == b"{}," else 5) * 2**20


def test_a_record_of_the_wrong_shape_is_damaged_for_the_plan_too(tmp_path):
    (tmp_path / "record.json").write_text(edited(RECORD, "metrics", to=[1])[RECORD])
    with pytest.raises(records.Damaged, match="metrics"):
        records.read_record(str(tmp_path / "record.json"))


def test_any_changed_field_loads_or_is_refused(tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(40):
        member = chance.choice(["manifest.json", RECORD])
        keys, place = [], json.loads(MEMBERS[member])
        while place and isinstance(place, dict | list) and (not keys or chance.random() < 0.7):
            keys.append(chance.choice(list(place) if isinstance(place, dict) else [0]))
            place = place[keys[-1]]
        wrong = chance.choice([None, 0, -1, "", "x", [], [[]], {}, {"a": None}, True])
        try:
            assert len(
                onnxbench.load(packed(tmp_path / "a.zip", edited(member, *keys, to=wrong))).summary
            )
        except Refused:
            refused += 1
    assert 0 < refused < 40


def test_an_earlier_release_s_secrets_are_not_passed_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changed = edited(RECORD, "host", "variables", to={"ORT_APIKEY": "hunter2hunter2"})
    changed |= edited("manifest.json", "command", to="run https://me:hunter2hunter2@a.example/x")
    with zipfile.ZipFile(packed(tmp_path / "old.zip", changed)) as archive:
        archive.extractall("results")
    assert cli.main(["archive", "new.zip"]) == 0
    with zipfile.ZipFile("new.zip") as archive:
        assert not any(b"hunter2" in archive.read(name) for name in archive.namelist())
    source = loader.read(tmp_path / "old.zip")
    assert "hunter2" not in json.dumps(json_summary.document(catalogue.summary(source.run)))
    assert not source.contradicts(tmp_path / "results")
    other = packed(tmp_path / "other.zip", edited(RECORD, "metrics", "latency", "value", to=7.0))
    assert loader.read(other).contradicts(tmp_path / "results")

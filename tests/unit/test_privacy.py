"""No credential, and not the home folder's name, reaches anything that gets published."""

import zipfile

import pytest

from onnxbench.engine import reporting
from onnxbench.errors import Refused
from onnxbench.runs import archive
from onnxbench.store import privacy
from support import direct
from support.project import kernels

ADAPTER = """
import os
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    options = {"api_key": str, "account": str, "headers": dict, "mode": str, "fails": bool}

    def __init__(self, options):
        super().__init__({})
        if options["fails"]:
            raise RuntimeError(f"refused: {options} {os.environ['SERVICE_TOKEN']} in {__file__}")
"""


def test_a_whole_run_publishes_no_secret(here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    for name in ("ORT_APIKEY", "OV_CREDENTIALS", "ORT_ANYTHING", "SERVICE_TOKEN"):
        monkeypatch.setenv(name, f"S3CRET-{name}")
    monkeypatch.setenv("ORT_LEVEL", "3")
    (here / "mine.py").write_text(ADAPTER)
    options = {"api_key": "S3CRET", "account": "x-S3CRET-9", "headers": {"X": "Is S3CRET 7"}}
    implementations = {
        name: {"adapter": "mine.py", "options": {**options, "mode": "fast", "fails": name == "b"}}
        for name in "ab"
    }
    address = "lib @ https://me:S3CRET@wheels.invalid/S3CRET0123456789ab/lib.whl?sig=S3CRET"
    implementations["c"] = {"adapter": "numpy", "requirements": address}
    measured = direct.measure(**kernels("a", "b", "c", implementations=implementations))
    results = here / "results"
    reporting.everything(measured.typed, results)
    archive.write(measured.source, results / "run.zip")
    for path in (p for p in results.rglob("*") if p.is_file()):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                content = b"".join(map(packed.read, packed.namelist()))
        assert b"S3CRET" not in content, path
        assert f"{here}/".encode() not in content, path
    assert "in ~/mine.py" in measured.row(implementation="b")["reason"]
    stored = measured.summary["config"]["implementations"]["a"]
    assert (stored["adapter"], stored["options"]["mode"]) == ("~/mine.py", "fast")
    variables = measured.records[0]["host"]["variables"]
    assert (variables["ORT_LEVEL"], variables["ORT_ANYTHING"][:7]) == ("3", "hidden:")
    with pytest.raises(Refused, match="left out of the stored config"):
        direct.plan(direct.resolved.load([results / "config.yaml"]))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("see https://u:p%40ss@h.invalid/simple).", "see https://****@h.invalid/simple)."),
        ("git+https://token@h.invalid/a.git@v1", "git+https://****@h.invalid/a.git@v1"),
        ("https://u:pa/ss@h.invalid/x", "https://****@h.invalid/x"),
        ("git+ssh://git@h.invalid:22/a/b.git@main", "git+ssh://git@h.invalid:22/a/b.git@main"),
        ("hf://owner/repo@main/model.onnx", "hf://owner/repo@main/model.onnx"),
        ("/home/al/x:/home/al /home/alice /mnt/home/al", "~/x:~ /home/alice /mnt/home/al"),
    ],
)
def test_addresses_and_the_home_folder(monkeypatch, text, shown):
    monkeypatch.setenv("HOME", "/home/al")
    assert privacy.Screen().text(text) == privacy.Screen().text(shown) == shown


def test_a_command_line(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    plain = "onnxbench run /home/al/m.onnx --decode-tokens 8 --dim key_length=4 --value key=3"
    assert privacy.Screen().command(plain) == plain.replace("/home/al", "~")
    secret = "snakemake --auth-token S3C --config 'implementations={a: {options: {k: S3C}}}'"
    assert "S3C" not in privacy.Screen().command(secret)


def test_what_an_earlier_release_stored_is_screened_as_it_is_read():
    old = {
        "command": "snakemake --config 'requirements=https://u:S3CRET@h.invalid/a.whl'",
        "host": {"variables": {"ORT_APIKEY": "S3CRET", "MALLOC_ARENA_MAX": "1"}},
        "settings": {"options": {"token": "S3CRET-2", "level": "basic-2"}},
        "reason": "S3CRET-2 was refused",
    }
    new = privacy.screened_old(old)
    assert "S3CRET" not in str(new)
    assert new["host"]["variables"]["MALLOC_ARENA_MAX"] == "1"
    assert new["settings"]["options"]["level"] == "basic-2"
    assert privacy.screened_old(new) == new

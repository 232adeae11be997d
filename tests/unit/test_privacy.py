"""No credential, and not the home folder's name, reaches anything that gets published."""

import zipfile
from types import SimpleNamespace

import pytest

from onnxbench.engine import reporting
from onnxbench.errors import Refused
from onnxbench.measure import host, outcome
from onnxbench.plan import blocks
from onnxbench.runs import archive
from onnxbench.store import command_line, privacy, pseudonyms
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


@pytest.fixture
def screen(here, monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    monkeypatch.setenv("SLURMD_NODENAME", "rack7-gpu")
    return privacy.Screen


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("see https://u:p%40ss@h.invalid/simple).", "see https://****@h.invalid/simple)."),
        ("git+https://token@h.invalid/a.git@v1", "git+https://****@h.invalid/a.git@v1"),
        ("https://u:pa/ss@h.invalid/x", "https://****@h.invalid/x"),
        ("https://u:pa?s#s@h.invalid/x", "https://****@h.invalid/x"),
        ("https://h.invalid/x;id=s#t=s", "https://h.invalid/x;****#****"),
        ("https://h.invalid/x?a=b#egg=lib", "https://h.invalid/x?****#egg=lib"),
        ("git+ssh://git@h.invalid:22/a/b.git@main", "git+ssh://git@h.invalid:22/a/b.git@main"),
        ("hf://owner/repo@main/model.onnx", "hf://owner/repo@main/model.onnx"),
        ("/home/al/x:/home/al /home/alice /mnt/home/al/y", "~/x:~ .../**** .../y"),
        ("open('/acme/merger/m.onnx') failed.", "open('.../m.onnx') failed."),
        ("file:///mnt/acme/a.whl -I/opt/acme/include", "file://.../a.whl -I.../include"),
        ("in ../../acme/x.py, //mnt/acme/y.", "in .../x.py, .../y."),
        ("/opt/v/lib/site-packages/a/b.py", ".../site-packages/a/b.py"),
        ("/usr/lib/libc.so.6 at 3 MiB/s, and/or 1 / 2", None),
        ("Node '/encoder/layer.0/Add' in MatMulNBits4bitQuantizedKernel at 0x7f3a2b4c5d60", None),
        ("no route from RACK7-GPU.corp.example:80", "no route from hidden:host:80"),
        ("read Zx81Kq0pLm37VbN2aYt9Qw from a file", "read **** from a file"),
    ],
)
def test_what_a_message_keeps(screen, monkeypatch, text, shown):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # it holds the text
    assert screen().text(text) == screen().text(shown or text) == (shown or text)


def test_a_path_with_spaces_and_one_in_the_working_folder(screen, here, monkeypatch):
    for name in ("Acme Corp (new)", "work"):
        (here / name).mkdir()
    monkeypatch.chdir("work")
    said = f"{here}/Acme Corp (new)/m.onnx is not {here}/work/models/m.onnx"
    assert screen().text(said) == ".../m.onnx is not ./models/m.onnx"


@pytest.mark.parametrize(
    "value",
    ["ghp_a1B2c3D4e5", "swordfish", "48392017", "/x9+Ab/Cd3e==", "Bearer q1w2e3r4t5", "a1b2\nc3d4"],
)
def test_any_variable_s_value_is_hidden_in_a_message(screen, monkeypatch, value):
    monkeypatch.setenv("ANYTHING", value)
    assert screen().text(f"refused: '{value}'.") == "refused: 'hidden:$ANYTHING'."


def test_a_piece_of_a_value_is_hidden_and_versions_and_names_stay(screen, monkeypatch):
    values = {"A": "user=me;pw=q1w2e3r4t5y6", "B": "1.32.0", "C": "bert-base", "D": "on"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    said = screen(names=["bert-base"]).text("q1w2e3r4t... on bert-base in 1.32.0")
    assert said == "hidden:$A... on bert-base in 1.32.0"


@pytest.mark.parametrize("filler", [*range(270, 300, 7), *range(375, 400, 7), 4070, 4085, 9000])
def test_a_secret_is_hidden_wherever_the_output_is_cut(screen, filler):
    secret, case = "correct-horse-battery-staple", {"secrets": ["correct-horse-battery-staple"]}
    padding = ("." * 9 + " ") * 1000
    for text in (f"error {padding[:filler]} {secret} {padding}", f"{secret} {padding[:filler]}"):
        printed = text.encode()
        kept = {"output_head": printed[:4096], "output_tail": printed[-4096:]}
        worker = SimpleNamespace(**kept, output_bytes=len(printed))
        said = outcome._printed_cause(worker, case)
        assert not any(word in said for word in ("corr", "horse", "aple"))


@pytest.mark.parametrize(
    ("name", "value", "is_shown"),
    [
        ("OMP_PROC_BIND", "close", True),
        ("KMP_AFFINITY", "granularity=fine,compact,1,0", True),
        ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", True),
        ("OPENBLAS_CORETYPE", "Haswell", True),
        ("ONEDNN_MAX_CPU_ISA", "AVX512_CORE", True),
        ("LD_PRELOAD", "/usr/lib/libjemalloc.so.2", True),
        ("MKL_SERVER", "27000@licences.acme.example", False),
        ("OMP_ANYTHING", "x7Kq9-Lm2", False),
        ("ORT_ANYTHING", "swordfish", False),
    ],
)
def test_a_tuning_variable(screen, name, value, is_shown):
    assert (privacy.of_variable(name, value) == value) == is_shown


def test_no_published_digest_lets_a_secret_be_guessed(here, monkeypatch):
    """Somebody who knows the config and guesses right still gets other digests."""
    (here / "mine.py").write_text(ADAPTER)
    mine = {"adapter": "mine.py", "options": {"api_key": "hunter2", "fails": False}}
    found = []
    for user in ("owner", "owner", "guesser"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(here / user))
        monkeypatch.setattr(pseudonyms, "_NEW_KEY", user.encode())
        _, made = direct.plan(kernels("a", implementations={"a": mine}))
        identity = made.due[0].spec["identity"]
        shown = made.ledger.draft["implementations"]["a"]["options"]["api_key"]
        found.append(
            [identity["fingerprint"], identity["implementation_digest"], shown, host.node()]
        )
    assert found[0] == found[1]
    assert not set(found[0]) & set(found[2])


def test_a_command_line(screen):
    config = {"preset": "smoke", "only": ["my-build"], "models": {"m": {"path": "../a/m.onnx"}}}
    plain = (
        "onnxbench run /home/al/m.onnx a/m.onnx --decode-tokens 8 --dim key_length=4 --value key=3 "
        "--implementations=my-build --configfile my.yaml -- -c2 --config preset=smoke --quiet all"
    )
    assert command_line.screened(plain, config, screen()) == plain.replace("/home/al", "~")
    for secret in (
        "--auth-token secret",
        "--config 'implementations={a: {options: {k: secret}}}'",
        "--config build=secret",
        "--config 'build=TOKEN=secret make'",
        "--default-resources slurm_account=secret",
        "--storage-s3-endpoint=https://secret.invalid/x",
        "--unknown x-secret-9",
        "--directory ../secret/out --profile /mnt/secret/slurm",
        "'an unclosed secret",
    ):
        assert "secret" not in command_line.screened(f"snakemake {secret}", config, screen())


@pytest.mark.parametrize(
    ("addresses", "names"),
    [
        (["https://h.invalid/lib-1.0-py3-none-any.whl?sig=S3CRET/x"], ["a-1.0"]),
        (["https://h.invalid/lib.tar.gz?sig=S3CRET"], ["a-lib.tar.gz"]),
        (["git+https://me:S3CRET@h.invalid"], ["a-h.invalid"]),
        (["https://h.invalid/S3CRET0123456789abcd"], ["a-build"]),
        (
            ["https://h.invalid/get?S3CRET=1", "https://h.invalid/get?S3CRET=2"],
            ["a-get-1", "a-get-2"],
        ),
    ],
)
def test_a_version_s_name_takes_no_secret_from_its_address(addresses, names):
    config = direct.resolve({"implementations": {"a": {"adapter": "numpy", "versions": addresses}}})
    assert list(config.top.series["a"]) == names


def test_further_samples_go_to_the_node_that_took_the_first(here, monkeypatch):
    def nodes(samples):
        _, made = direct.plan(kernels("numpy", samples=samples))
        return [spec.job.node for spec in blocks.of(made, on_cluster=True).values()]

    monkeypatch.setenv("SLURMD_NODENAME", "rack7-gpu")
    measured = direct.measure(**kernels("numpy"))
    assert "rack7" not in str(measured.source.contents)
    assert nodes(2) == [None]
    pseudonyms.remember_node()
    monkeypatch.delenv("SLURMD_NODENAME")
    assert nodes(2) == ["rack7-gpu"]

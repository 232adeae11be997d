"""An environment holds what its requirements stand for today, from the user's own indexes.

All packages but those of the last test are stubs, from servers on loopback.
"""

import contextlib
import functools
import hashlib
import http.server
import importlib.metadata
import os
import subprocess
import threading
import zipfile
from pathlib import Path

import pytest

from onnxbench import records
from onnxbench.engine import tasks
from onnxbench.errors import Refused
from onnxbench.libraries import indexes, resolving
from onnxbench.libraries.implementations import Implementations
from onnxbench.store import layout
from onnxbench.store.memo import Memo
from support import awkward_models as make
from support import direct
from support.project import TABLE_ONLY, kernels

OURS = {name: importlib.metadata.version(name) for name in ("numpy", "ml_dtypes")}


def write(path, text):
    return make.write(Path(path), text.encode())


class Index:
    def __init__(self, folder):
        self.folder, self.asked = folder, []
        folder.mkdir()

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(inner, *_):
                self.asked.append(inner.path)

            def send_head(inner):
                del inner.headers["If-Modified-Since"]  # its dates have whole seconds
                return super().send_head()

        handler = functools.partial(Handler, directory=folder)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.address = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, name, version, *needs, content=""):
        path = self.folder / name.replace("_", "-") / f"{name}-{version}-py3-none-any.whl"
        path.parent.mkdir(exist_ok=True)
        about, lines = f"{name}-{version}.dist-info", [f"Requires-Dist: {n}\n" for n in needs]
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{name}.py", content)
            head = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(f"{about}/METADATA", head + "".join(lines))
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{about}/RECORD", "")
        links = (
            f'<a href="{p.name}#sha256={hashlib.sha256(p.read_bytes()).hexdigest()}">{p.name}</a>'
            for p in path.parent.glob("*.whl")
        )
        write(path.parent / "index.html", "\n".join(links))
        return path

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def no_settings(here, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(here / "config"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(here / "system"))
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("ONNXBENCH_NO_DOWNLOADS", "0")


@pytest.fixture
def public(here, no_settings, monkeypatch):
    index = Index(here / "public")
    monkeypatch.setenv("PIP_INDEX_URL", index.address)
    monkeypatch.setenv("UV_CACHE_DIR", str(here / "cache"))
    for name, version in OURS.items():
        index.add(name, version), index.add(name, "99")
    yield index
    index.stop()


@pytest.fixture
def private(here):
    index = Index(here / "private")
    yield index
    index.stop()


def implementations(**wanted):
    entries = {name: {"adapter": "numpy", "requirements": lines} for name, lines in wanted.items()}
    return Implementations(direct.resolve(kernels(*wanted, implementations=entries)), Memo())


def built(**wanted):
    """What a run does before it plans. Returns the implementations, and those that it built."""
    found, names = implementations(**wanted), []
    os.makedirs(layout.STATE, exist_ok=True)
    resolving.look_up(found, list(wanted))
    for name in wanted:
        each = found.environment(name)
        if each.problem() and not each.looked_up()["failure"]:
            records.write_json(layout.spec_path("e"), {**each.spec(), "output": each.status_file})
            tasks.run("environment", "e")
            names.append(name)
    return found, names


@pytest.mark.slow
def test_a_new_release_or_a_rebuilt_wheel_is_installed_and_nothing_else_is(public, private):
    public.add("lib", "1"), private.add("far", "1")
    wanted = {"a": ["lib"], "b": ["lib==1"], "c": [f"{private.address}/far/far-1-py3-none-any.whl"]}
    assert built(**wanted)[1] == ["a", "b", "c"]
    assert built(**wanted)[1] == []
    public.add("lib", "2")
    found, names = built(**wanted)
    assert (names, found["a"].packages["lib"]) == (["a"], "2")
    public.add("lib", "1", content="REBUILT = 1"), private.add("far", "1", content="REBUILT = 1")
    found, names = built(**wanted)
    assert names == ["b", "c"]
    for name, module in (("b", "lib"), ("c", "far")):
        subprocess.run([found[name].python, "-c", f"from {module} import REBUILT"], check=True)

    public.stop()
    found, names = built(**wanted)
    assert (names, found["a"].unavailable, found.environment("b").doubt()) == ([], None, None)
    assert found.environment("a").doubt().startswith("lib could not be looked up")


@pytest.mark.slow
def test_rivals_share_their_dependencies_unless_they_conflict(public):
    for version in "123":
        public.add("dep", version), public.add("split", version)
    public.add("lib", "1", "ml_dtypes", "dep<3", "split==1")
    public.add("lib", "2", "ml_dtypes", "dep", "split==2")
    found, _ = built(a=["lib==1"], b=["lib", "numpy"])
    assert found["a"].packages == {**OURS, "lib": "1", "dep": "2", "split": "1"}
    assert found["b"].packages == {**OURS, "lib": "2", "dep": "2", "split": "2"}
    found, _ = built(a=["lib==1", "ml_dtypes==99"], b=["lib", "numpy"])
    assert found["a"].packages["ml_dtypes"] == found["b"].packages["ml_dtypes"] == "99"


@pytest.mark.slow
def test_no_config_of_uv_s_replaces_a_release(here, public, monkeypatch):
    public.add("lib", "1"), public.add("lib", "2")
    write("pyproject.toml", '[tool.uv]\noverride-dependencies = ["lib==2"]')
    write("config/uv/uv.toml", 'override-dependencies = ["lib==2"]')
    monkeypatch.setenv("UV_OVERRIDE", str(write(here / "over.txt", "lib==2")))
    monkeypatch.chdir(write("in side/.keep", "").parent)
    write("pins.txt", "lib<2")
    found, _ = built(a=["lib", "-c pins.txt"], b=["lib==1", f"--override {here}/over.txt"])
    assert found["a"].packages["lib"] == "1"
    assert "lib==1 was asked for, but 2 was installed" in found["b"].unavailable


@pytest.mark.slow
def test_a_private_name_is_never_asked_of_the_public_index(public, private):
    private.add("secret", "1", "hidden"), private.add("hidden", "1"), public.add("secret", "9")
    write("config/pip/pip.conf", f"[global]\nextra-index-url = {private.address}")
    wheel = public.add("local", "1", "hidden")
    found, _ = built(
        a=["secret"], b=[str(make.write(Path("my w", wheel.name), wheel.read_bytes()))]
    )
    assert (found["a"].packages["secret"], found["b"].packages["hidden"]) == ("1", "1")
    assert not [path for path in public.asked if "secret" in path or "hidden" in path]

    private.add("numpy", "1"), public.add("lib", "1")
    assert built(c=["lib"])[0]["c"].packages["numpy"] == OURS["numpy"]


def test_pip_s_settings_and_uv_s_indexes_are_read_from_all_their_places(
    here, no_settings, monkeypatch
):
    write("system/pip/pip.conf", "[global]\nindex-url = http://a.test\ntrusted-host = a.test")
    write(".pip/pip.conf", "[install]\nindex_url = http://b.test\nfind-links =\n  .pip\n  absent")
    write("config/pip/pip.conf", "[global]\nindex-url = http://c.test\nno-index = yes")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "http://d.test http://e.test")
    monkeypatch.setenv("PIP_CERT", "/my.pem")
    write("uv.toml", '[[index]]\nname = "own"\nurl = "http://f.test"')
    found = indexes.read(has_own_default=False)
    assert found.no_index
    assert {
        "UV_DEFAULT_INDEX": "http://b.test",
        "UV_INDEX": "own=http://f.test http://d.test http://e.test",
        "UV_FIND_LINKS": (here / ".pip").as_uri(),
        "UV_INSECURE_HOST": "a.test",
        "SSL_CERT_FILE": "/my.pem",
    }.items() <= found.variables.items()
    assert "UV_DEFAULT_INDEX" not in indexes.read(has_own_default=True).variables
    monkeypatch.setenv("PIP_CONFIG_FILE", str(write("bad.conf", "index-url = http://u:pw@a.test")))
    with pytest.raises(Refused, match=r"^bad.conf cannot be read \(\w+\). Correct it.$"):
        indexes.read(has_own_default=False)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"-r http://127.0.0.1:1/more.txt", "could change without notice"),
        (b"-c absent.txt", "cannot be read"),
        (b"-r pyproject.toml", "is not a requirements file"),
        (b"lib  # caf\xe9", "neither UTF-8 nor UTF-16"),
        ("lib".encode("utf-16-le"), "neither UTF-8 nor UTF-16"),
    ],
)
def test_a_requirements_file_that_we_cannot_follow_is_refused(here, content, said):
    make.write(here / "needs.txt", content)
    with pytest.raises(Refused, match=f"requirements.*{said}"):
        implementations(a=["needs.txt"]).environment("a")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("lib==1", "utf-16"),
        ("# a comment \\\nlib==1", "utf-8"),
        ("other\rlib==1 \\\n --hash=sha256:00", "utf-8"),
        ('-r needs.txt\n-r "${INNER} file.txt"#more', "utf-8-sig"),
    ],
)
def test_a_requirements_file_is_read_as_uv_reads_it(here, monkeypatch, text, encoding):
    monkeypatch.setenv("INNER", "inner")
    write("inner file.txt", "lib==1")
    make.write(here / "needs.txt", text.encode(encoding))
    assert "lib==1" in implementations(a=["needs.txt"]).environment("a").order["required"]


BACKEND = """
import zipfile

def build_wheel(folder, *_):
    with zipfile.ZipFile(f"{folder}/mylib-1-py3-none-any.whl", "w") as wheel:
        wheel.write("mylib.py")
        about = "Metadata-Version: 2.1\\nName: mylib\\nVersion: 1"
        wheel.writestr("mylib-1.dist-info/METADATA", about)
        wheel.writestr("mylib-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("mylib-1.dist-info/RECORD", "")
    return "mylib-1-py3-none-any.whl"
"""
ADAPTER = """
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    modules = ("mylib",)

    def version(self):
        return __import__("mylib").N
"""


@pytest.mark.slow
def test_a_branch_is_followed_and_no_gate_passes_on_an_old_commit(project):
    source = project.folder.parent / "source"
    settings = "[build-system]\nrequires = []\nbuild-backend = 'b'\nbackend-path = ['.']"
    write(source / "pyproject.toml", settings), write(source / "b.py", BACKEND)
    write(project.folder / "mine.py", ADAPTER)
    entry = {"adapter": "mine.py", "requirements": [f"git+{source.as_uri()}@main"]}
    project.configure(kernels("numpy", "mine", implementations={"mine": entry}))
    git = ("git", "-C", source, "-c", "user.name=a", "-c", "user.email=a@example.org")
    project.execute(*git, "init", "--initial-branch=main")
    for number in "12":
        write(source / "mylib.py", f"N = {number}")
        project.execute(*git, "add", "."), project.execute(*git, "commit", "-m", number)
        before = sorted(project.folder.rglob("*"))
        project.run("--", "--dry-run")
        assert [p for p in sorted(project.folder.rglob("*")) if "envs" in p.parts] == [
            p for p in before if "envs" in p.parts
        ]
        project.run(*TABLE_ONLY)
        assert project.row(implementation="mine")["version"] == number
    assert "Nothing to be done" in project.run(*TABLE_ONLY)

    source.rename(source.with_name("gone"))
    assert project.added_by(lambda: project.run(*TABLE_ONLY)) == []
    (warning,) = records.read_json(project.results / "manifest.json")["warnings"]
    assert warning.startswith("mine is measured as it was last installed")
    config = kernels("numpy", "mine", implementations={"mine": entry}, baseline="numpy")
    with contextlib.chdir(project.folder):
        gated = direct.resolve({**config, "fail_on_worse": True, "candidates": "mine"})
        assert "could not be looked up" in Implementations(gated, Memo())["mine"].unavailable

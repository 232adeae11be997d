"""hf:// addresses, against a hub that the test serves itself."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from onnxbench.config import downloads
from onnxbench.errors import Refused
from onnxbench.workloads.own.hub import fetch
from support import awkward_models as make
from support.project import TABLE_ONLY

COMMIT = "0123456789abcdef0123456789abcdef01234567"
NET = make.mlp()
DATA = make.detach(NET.graph.initializer, "model.onnx_data")
FILES = {"onnx/model.onnx": NET.SerializeToString(), "onnx/model.onnx_data": DATA}
ARGUMENTS = ("--preset=smoke", "--samples=1", "--benchmarks=cold_start", "--implementations=onnx")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if "/gated/" in self.path:
            self.send_response(403 if "Authorization" in self.headers else 401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()
            return b""
        content = FILES.get(self.path.partition("/resolve/")[2].partition("/")[2])
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", "" if content else "EntryNotFound")
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield
        server.shutdown()


@pytest.mark.usefixtures("hub")
@pytest.mark.slow
def test_a_model_is_fetched_with_its_data_unless_downloads_are_off(project, monkeypatch):
    address = "hf://owner/repo/onnx/model.onnx"
    project.cli("run", address, *ARGUMENTS, *TABLE_ONLY, status=1)
    assert all("ONNXBENCH_NO_DOWNLOADS" in row["reason"] for row in project.rows())
    with monkeypatch.context() as allowed:
        allowed.delenv("ONNXBENCH_NO_DOWNLOADS")  # the only hub is the one above
        assert "could not download" in project.cli(
            "run", "hf://owner/repo/none.onnx", *ARGUMENTS, status=2
        )
        project.cli("run", address, *ARGUMENTS, *TABLE_ONLY)
    assert {row["status"] for row in project.rows()} == {"ok"}
    assert COMMIT in (project.results / "manifest.json").read_text()
    assert project.added_by(lambda: project.cli("run", address, *ARGUMENTS, *TABLE_ONLY)) == []


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("token", ["", "hf_of_an_account_without_access"])
def test_a_gated_repository_says_to_ask_for_access(project, monkeypatch, token):
    monkeypatch.delenv("ONNXBENCH_NO_DOWNLOADS")  # the only hub is the one above
    monkeypatch.setenv("HF_TOKEN", token)
    said = project.cli("run", "hf://owner/gated/model.onnx", *ARGUMENTS, status=2)
    assert "owner/gated is a gated repository. Ask for access" in said
    assert "HF_TOKEN" in said


@pytest.mark.parametrize(
    ("revision", "meant"), [("", None), ("@v1", "v1"), ("@refs/pr/3", "refs/pr/3")]
)
def test_a_revision_is_told_from_the_path(tmp_path, monkeypatch, revision, meant):
    asked = []

    def download(repository, name, revision, **options):
        asked.append((repository, name, revision))
        return make.write(tmp_path / COMMIT / name, make.mlp())

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert fetch(f"hf://owner/repo{revision}/onnx/model.onnx")[1] == COMMIT
    assert asked == [("owner/repo", "onnx/model.onnx", meant)]


def test_the_switch_for_downloads_takes_any_truth_value_and_nothing_else(monkeypatch):
    for values, are_off in (("1", "true", "YES", "on"), True), (("", "0", "no", "Off"), False):
        for value in values:
            monkeypatch.setenv("ONNXBENCH_NO_DOWNLOADS", value)
            assert downloads.are_off() is are_off
    monkeypatch.setenv("ONNXBENCH_NO_DOWNLOADS", "maybe")
    with pytest.raises(Refused, match="NO_DOWNLOADS: expected true or false, not 'maybe'"):
        downloads.are_off()

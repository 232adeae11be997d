"""`onnxbench run` keeps Snakemake's routine messages in a log, and still shows its errors."""

import onnx
import pytest

from onnxbench.engine import chatter
from support.judged import net
from support.project import Project, kernels

pytestmark = pytest.mark.slow


def test_routine_messages_go_to_the_log_unless_asked_for(tmp_path):
    project = Project(tmp_path).configure(kernels("numpy"))
    output = project.run()
    assert not any(words in output for words in ("Job stats", "SNAKEMAKE", "Using workflow"))
    assert "jobs done" in output
    (log,) = (tmp_path / chatter.LOGS).iterdir()
    assert "Job stats" in log.read_text()
    assert "Building DAG" in project.run("--verbose")


def test_an_error_of_snakemake_is_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "nowhere")
    assert "nowhere" in Project(tmp_path).configure(kernels("numpy")).run(status=3)


def test_a_job_that_refuses_its_input_ends_with_status_2_and_its_own_message(tmp_path):
    """Only running the model shows that the second request's index is out of range."""
    model = net("(int64[1, n] ids) => (float[?, ?] y)", "y = Gather(table, ids)", table=[0.5, 1.5])
    onnx.save(model, tmp_path / "net.onnx")
    (tmp_path / "set.jsonl").write_text('{"ids": [0, 1]}\n{"ids": [2, 0]}\n')
    config = {"preset": "smoke", "only": "onnxruntime", "run": ["inference"]}
    said = Project(tmp_path).configure(config).run("net.onnx", "--dataset", "set.jsonl", status=2)
    assert "row 2: the model cannot run this request" in said
    assert not any(words in said for words in ("Error in rule", "RuleException", "to continue"))

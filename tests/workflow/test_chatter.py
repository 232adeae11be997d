"""`onnxbench run` keeps Snakemake's routine messages in a log, and still shows its errors."""

from onnxbench.engine import chatter
from support.project import Project, kernels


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

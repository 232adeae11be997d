"""The GitHub Action and its example workflows. None of this has run on GitHub itself."""

import json
import shutil
import subprocess

import pytest
import yaml

from support import archives
from support.github import ACTION, Runner
from support.project import ROOT

EXAMPLES = sorted((ROOT / "docs" / "examples" / "workflows").glob("*.yml"))
GATE = {"arguments": "--margin 5"}
NIGHTLY = {"arguments": "model.onnx", "history-branch": "numbers"}
pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="the mock gh needs jq")


@pytest.fixture
def runner(tmp_path):
    made = Runner(tmp_path)
    made.results.mkdir()
    (made.results / "manifest.json").write_text("{}")
    (made.results / "summary.md").write_text("**The gate passed.**\n")
    return made


def git(folder, *words):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True)


def test_a_later_push_updates_our_comment_and_nobody_else_s(runner):
    assert runner.run(GATE) == 0
    (first,) = runner.comments
    quoted = [{"id": 0, "user": {"login": "a-reviewer"}, "body": first}]
    (runner.folder / "comments.json").write_text(json.dumps(quoted))
    runner.run(GATE)
    (runner.results / "summary.md").write_text("**The gate FAILED.**\n")
    assert runner.run(GATE, RUN_STATUS="1") == 1
    assert runner.comments == [first, first.replace("passed", "FAILED")]
    assert "5678def" in first and "FAILED" in runner.summary.read_text()
    assert runner.run({**GATE, "name": "arm"}, RUN_STATUS="4") == 4
    assert len(runner.comments) == 3


@pytest.mark.parametrize(
    "fault", [{"PIP_STATUS": "1"}, {"RUN_STATUS": "2"}, {"RUN_STATUS": "130"}, {}]
)
def test_a_run_without_an_outcome_replaces_the_last_pass_and_fails(runner, fault):
    runner.run(GATE)
    if not fault:
        shutil.rmtree(runner.results)
    assert runner.run(GATE, **fault) != 0
    (comment,) = runner.comments
    assert "no outcome" in comment and "passed" not in comment


def test_a_long_summary_is_cut_after_its_outcome(runner):
    (runner.results / "summary.md").write_text("**FAILED**\n" + "- é slow\n" * 20_000, "utf-8")
    runner.run(GATE)
    (comment,) = runner.comments
    assert comment.splitlines()[1] == "**FAILED**" and "The rest is in report.html" in comment
    assert 50_000 < len(comment.encode()) < 65_536 and "\ufffd" not in comment


@pytest.mark.parametrize("why", [{"head": "fork/repo"}, {"READ_ONLY": "1"}])
@pytest.mark.parametrize("status", [0, 1])
def test_a_job_that_may_not_comment_keeps_its_outcome(runner, why, status):
    assert runner.run(GATE, RUN_STATUS=str(status), **why) == status
    assert runner.comments == [] and "The gate" in runner.summary.read_text()


def test_inputs_stay_text_and_the_measured_code_gets_no_token(runner):
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
    assert runner.run({"arguments": "'my model.onnx'\n$(pwd) *", "name": '"a" --> $b'}) == 0
    given = (runner.folder / "arguments").read_text().splitlines()
    assert given[3:] == ["my model.onnx", "$(pwd)", "*", "token: "]
    assert len(runner.comments) == 1


def seed(runner, marker=True):
    """Push a history with a slowdown that has not been announced."""
    clone = shutil.copytree(archives.DATA / "history-1", runner.folder / "other-job")
    shutil.rmtree(clone / "announced")
    if not marker:
        (clone / "onnxbench-history.json").unlink()
    git(clone, "init", "--quiet")
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--message", "Add runs")
    return f"git -C '{clone}' push --quiet '{runner.remote}' HEAD:refs/heads/numbers"


@pytest.mark.slow
def test_a_nightly_job_that_loses_a_race_adds_its_run_and_fails_only_once(runner):
    shutil.unpack_archive(archives.FIRST, runner.results)
    (runner.folder / "meanwhile").write_text(seed(runner))
    assert runner.run(NIGHTLY, "schedule") == 1, runner.log
    assert "Newly confirmed" in runner.summary.read_text()
    stored = git(runner.remote, "ls-tree", "-r", "--name-only", "numbers")
    assert (stored.count("runs/"), stored.count("announced/")) == (9, 1)
    assert runner.run(NIGHTLY, "schedule") == 0, runner.log
    assert "already in the history" in runner.log and runner.comments == []


def test_no_pull_request_and_no_other_branch_gets_a_history(runner):
    assert runner.run(NIGHTLY) == 2
    subprocess.run(seed(runner, marker=False), shell=True, check=True)
    before = git(runner.remote, "rev-parse", "numbers")
    assert runner.run(NIGHTLY, "schedule") == 2
    assert "holds no history" in runner.log and git(runner.remote, "rev-parse", "numbers") == before


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_examples_and_the_action_s_steps(tmp_path):
    """It reads no composite action's steps, so they are also given to it as a workflow."""
    git(tmp_path, "init", "--quiet")
    shutil.copy(ROOT / "action.yml", tmp_path)
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    for path in EXAMPLES:
        (workflows / path.name).write_text(path.read_text().replace("OWNER/onnxbench@COMMIT", "./"))
    inputs = {key: {"type": "string"} for key in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    as_workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (workflows / "steps.yml").write_text(json.dumps(as_workflow, indent=1))
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_the_gate_s_example_checks_out_the_base_of_the_merge(tmp_path):
    steps = yaml.safe_load(EXAMPLES[0].read_text())["jobs"]["gate"]["steps"]
    origin = tmp_path / "origin"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "origin")
    for words in (
        "commit -m root",
        "switch -c pr",
        "commit -m pr",
        "switch main",
        "commit -m base",
    ):
        git(origin, *words.split(), "--quiet", *["--allow-empty"] * words.startswith("commit"))
    git(origin, "merge", "--quiet", "--no-edit", "pr")
    git(
        tmp_path,
        "clone",
        "--quiet",
        f"--depth={steps[0]['with']['fetch-depth']}",
        origin.as_uri(),
        "pr",
    )
    subprocess.run(["bash", "-ec", steps[1]["run"]], cwd=tmp_path, check=True)
    assert git(tmp_path / "base", "log", "-1", "--format=%s") == "base\n"

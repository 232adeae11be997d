"""`onnxbench bisect`, on small repositories whose library has a clock of its own."""

import shutil

import pytest

from onnxbench import cli
from onnxbench.bisection import builds, search
from onnxbench.bisection.history import History, git
from support import awkward_models as make
from support.project import ROOT

ADAPTER = """
import clocked

class Adapter(clocked.Adapter):
    modules = ("mylib",)

    def __init__(self, options):
        import mylib

        super().__init__({"cost_us": mylib.COST_US})
"""
BACKEND = """
import zipfile

def build_wheel(folder, *_):
    compile(open("mylib.py").read(), "mylib.py", "exec")
    with zipfile.ZipFile(f"{folder}/mylib-1-py3-none-any.whl", "w") as wheel:
        wheel.write("mylib.py")
        about = "mylib-1.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\\nName: mylib\\nVersion: 1")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{about}/RECORD", "")
    return "mylib-1-py3-none-any.whl"
"""
PYPROJECT = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"


def commit(folder, files):
    for name, text in files.items():
        make.write(folder / name, text.encode())
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
        git(folder, "config", "user.name", "test")
        git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--no-gpg-sign", "--message", f"Change {min(files)}")
    return git(folder, "rev-parse", "HEAD")


@pytest.mark.slow
def test_a_planted_slowdown_is_found_past_a_commit_that_does_not_build(project):
    repository = project.folder / "repository"
    first = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND}
    texts = ["COST_US = 100", "COST_US = 200", "COST_US = (", "COST_US = 200", "COST_US = 200"]
    commits = [commit(repository, {**first, "mylib.py": text}) for text in texts]
    (repository / "mylib.py").write_text("COST_US = 1  # not committed")
    make.write(project.folder / "mine.py", ADAPTER.encode())
    shutil.copy(ROOT / "tests/support/clocked.py", project.folder)
    kernels = {"ops": "Exp", "sizes": 64}
    project.configure({"preset": "smoke", "margin": 20, "benchmarks": {"kernels": kernels}})

    def state():
        return {path: path.read_bytes() for path in repository.rglob("*") if path.is_file()}

    before = state()
    command = ("bisect", "repository", "HEAD~4", "HEAD", "--adapter", "mine.py")
    said = project.cli(*command, "--configfile", "config.yaml")
    assert f"The first slow commit is {commits[1]}" in said
    assert f"Skipped: {commits[2][:10]} is unavailable" in said
    assert "SyntaxError" in said
    assert state() == before
    assert (
        project.row(implementation=f"suspect-{commits[1][:10]}", metric="latency")["samples"] == "8"
    )
    assert project.added_by(lambda: project.cli(*command, "--configfile", "config.yaml")) == []


@pytest.fixture
def merged(tmp_path):
    """Commits 0 to 2 and 6 to 7 are on the main line, and 6 merges 3 to 5, which start at 0."""
    commits = [commit(tmp_path, {str(n): ""}) for n in range(3)]
    git(tmp_path, "switch", "--create", "side", commits[0])
    commits += [commit(tmp_path, {str(n): ""}) for n in range(3, 6)]
    git(tmp_path, "switch", "main")
    git(tmp_path, "merge", "--no-commit", "--no-ff", "side")
    return History(tmp_path), commits + [commit(tmp_path, {str(n): ""}) for n in (6, 7)]


def test_any_culprit_is_found_and_a_broken_neighbour_gives_a_range(merged):
    history, commits = merged

    def narrowed(culprit, broken=None):
        def is_slow(each, *_):
            return None if each == broken else each == culprit or history.precedes(culprit, each)

        return search.narrow(history, commits[0], commits[-1], is_slow)

    for culprit in commits[1:]:
        assert narrowed(culprit).suspects == [culprit]
    assert narrowed(commits[5], broken=commits[3]).suspects == [commits[5]]
    assert set(narrowed(commits[5], broken=commits[4]).suspects) == {*commits[4:6]}


def test_a_build_command_runs_once_and_a_failure_says_why(tmp_path):
    head = commit(tmp_path / "r", {"inner/mylib.py": ""})
    history, home = History(tmp_path / "r/inner"), tmp_path / "home"
    command = "test -f mylib.py && mkdir dist && touch dist/a.whl"
    (wheel,) = builds.requirements(history, head, command, home)
    assert wheel.endswith("inner/dist/a.whl")
    assert builds.requirements(history, head, command, home) == [wheel]
    with pytest.raises(builds.DoesNotBuild, match=r"status 3 \(no compiler\)"):
        builds.requirements(history, head, "echo no compiler; exit 3", home)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("nowhere HEAD~ HEAD --adapter numpy", "nowhere"),
        ("r HEAD~ v9 --adapter numpy", "has no commit 'v9'"),
        ("r HEAD HEAD~ --adapter numpy", "must be an ancestor"),
        ("r HEAD~ HEAD", "needs --adapter"),
        ("r HEAD~ HEAD --adapter numpi", "did you mean 'numpy'"),
        ("r HEAD~ HEAD --adapter numpy --metrics latenzy", "did you mean 'latency'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_built(here, capsys, arguments, said):
    commit(here / "r", {"a": ""}), commit(here / "r", {"b": ""})
    assert cli.main(["bisect", *arguments.split()]) == 2
    assert said in capsys.readouterr().err
    assert not (here / "results").exists()

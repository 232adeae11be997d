"""What docs/own-benchmark.md and CHANGELOG.md promise to a user's benchmark."""

import csv
import re
import shutil
import textwrap

import pytest

from onnxbench.engine import reporting
from onnxbench.errors import Refused
from support import awkward_models as make
from support import figures
from support.direct import SMALL, measure, plan
from support.project import ROOT

CLOCKED = str(ROOT / "tests/support/clocked_profile.py")
PAGE = (ROOT / "docs" / "own-benchmark.md").read_text()
REMOVED = (
    "table_names table figure_names figure pages place draw_panels panel_inches panel_note "
    "save_files answers decisions rankings wants_run_off finalists takes_turns flags"
)
HEAD = """
from onnxbench.definition import *

class Benchmark(Definition):
    question = "How good is it?"
"""
SCORE = """
metrics = {"accuracy": Metric("%", "Right answers.", better="higher")}
settings_type = Settings

def points(self, workloads):
    yield Point()
"""
REPORTS_SCORE = """
def measure(sample):
    sample.import_library()
    sample.report("accuracy", sample.adapter.score)
    sample.passed(["accuracy"])
"""
SCORING_ADAPTER = """
class Adapter:
    options = {"score": int}
    open = None

    def __init__(self, options):
        self.score = options["score"]
"""


def own(folder, body, worker=REPORTS_SCORE, head=HEAD):
    """Write a benchmark whose class has this body, and return the config that runs it."""
    make.write(folder / "mine/definition.py", (head + textwrap.indent(body, "    ")).encode())
    make.write(folder / "mine/measure.py", worker.encode())
    return {**SMALL, "run": "mine", "benchmarks": {"mine": {"path": "mine"}}}


def scoring(folder, **scores):
    (folder / "scoring.py").write_text(SCORING_ADAPTER)
    entries = {n: {"adapter": "scoring.py", "options": {"score": s}} for n, s in scores.items()}
    return {"implementations": entries, "only": list(scores), "baseline": next(iter(scores))}


@pytest.mark.parametrize("hook", REMOVED.split())
def test_a_removed_hook_is_refused_and_the_changelog_has_its_upgrade_step(here, hook):
    with pytest.raises(Refused, match=rf"`{hook}`.*CHANGELOG\.md"):
        plan(own(here, f"{SCORE}\ndef {hook}(self): pass"))
    assert re.search(rf"^\| [^|]*`{hook}`", (ROOT / "CHANGELOG.md").read_text(), re.M)


@pytest.mark.parametrize(
    ("head", "body", "said"),
    [
        (f"from onnxbench.definition import Ranking\n{HEAD}", SCORE, "Ranking"),
        (f"from onnxbench.scenarios import Metric\n{HEAD}", SCORE, "scenarios"),
        (HEAD, SCORE.replace(', better="higher"', ""), "better='higher'"),
    ],
    ids=["Ranking", "scenarios", "no direction"],
)
def test_what_else_worked_in_the_last_release_points_to_the_changelog(here, head, body, said):
    with pytest.raises(Refused, match=rf"line \d.*{said}.*CHANGELOG\.md"):
        plan(own(here, body, head=head))


def test_a_higher_accuracy_is_better_and_one_of_zero_is_a_figure(here):
    config = own(here, SCORE) | scoring(here, base=80, good=90, bad=40, zero=0) | {"samples": 6}
    measured = measure(**config)
    assert [(r["median"], r["ratio"], r["verdict"]) for r in measured.rows()] == [
        (80, 1, None),
        (90, pytest.approx(90 / 80), "better"),
        (40, pytest.approx(40 / 80), "worse"),
        (0, None, None),
    ]
    (finding,) = measured.typed.highlights
    assert finding.rows[0].implementation == "good"
    assert figures.bars(measured.figure("mine").axes[0]) == [80, 90, 40, 0]
    reporting.everything(measured.typed, here / "results")
    assert not re.search("faster|slower", (here / "results/summary.md").read_text())
    against_zero = measure(**config | {"baseline": "zero"})
    assert {row["verdict"] for row in against_zero.rows()} == {None}


EVERY_HOOK = """
def run_off(self):
    return lambda results: [max(results.rows, key=lambda row: row.median)]

def findings(self, results):
    (best,) = (row for row in results.rows if row.run_off)
    yield Finding("Which?", f"Ship {best.implementation}.", [best], is_decision=True)

def outputs(self, plan):
    yield Plot("mine-own", self.draw)
    yield Files(lambda results, folder: (folder / "rows.txt").write_text(str(len(results.rows))))

def draw(self, results):
    from matplotlib.figure import Figure

    figure = Figure((1, 1))
    figure.subplots().barh([0, 1], [row.median for row in results.rows])
    return figure
"""


def test_a_run_off_a_decision_a_plot_and_a_file_of_its_own(here):
    config = own(here, SCORE + EVERY_HOOK) | scoring(here, base=80, good=90)
    measured = measure(**config)
    assert [finding.text for finding in measured.typed.decisions] == ["Ship good."]
    assert figures.bars(measured.figure("mine-own").axes[0]) == [80, 90]
    reporting.everything(measured.typed, here / "results")
    assert [path.name for path in (here / "results/figures").iterdir()] == ["mine-own.png"]
    assert (here / "results/rows.txt").read_text() == "2"

    def fresh(run):
        return [(r["implementation"], r["round"], r["stage"]) for r in run.records if r["stage"]]

    assert [each[:2] for each in fresh(measured)] == [("good", round_) for round_ in range(8)]
    assert measure(**config).records == measured.records
    chosen_anew = fresh(measure(**config | {"samples": 2}))
    assert len(chosen_anew) == 8 and not {*chosen_anew} & {*fresh(measured)}


STEADY = """
metrics = {"latency": Metric("us", "The median call.")}

class settings_type(OnModels, Steady, frozen=True):
    pass

def points(self, workloads):
    for model in workloads.models():
        yield Point(model=model, feed=workloads.first_feed(model), loop=self.settings.loop)
"""
ONE_CALL = "from onnxbench.worker import steady\nmeasure = steady.measure_latency"


def test_measure_latency_times_and_checks_and_steady_settings_take_turns(here):
    x, y = make.value("x", [64]), make.value("y", [64])
    make.write(here / "m.onnx", make.model([make.node("Tanh", ["x"], ["y"])], [x], [y]))
    rivals = {
        "base": {"adapter": CLOCKED},
        "slow": {"adapter": CLOCKED, "options": {"slow": "tanh"}},
    }
    config = own(here, STEADY, ONE_CALL) | {"models": {"m": "m.onnx"}, "interleave": "turns"}
    measured = measure(**config, implementations=rivals, only=list(rivals))
    assert [(row["median"], "unchecked" in row["flags"]) for row in measured.rows()] == [
        (500, False),
        (1500, False),
    ]
    first, second = measured.records
    assert first["turns"]["contest"] == second["turns"]["contest"]
    assert len(first["metrics"]["latency"]["turns"]) > 1


def extended_example(folder):
    """The documented example, with the page's further snippets in its class."""
    path = shutil.copytree(ROOT / "docs/examples/after_pause", folder / "mine") / "definition.py"
    snippets = [
        re.search(r"```python\n(def findings.*?)```", PAGE, re.S)[1],
        re.search(r"`(command_line = .*?)`", PAGE)[1],
    ]
    rows = (
        "from onnxbench.definition import Finding, Table\n"
        "def status_rows(results):\n"
        "    return ({'name': r.implementation, 'status': r.status} for r in results.rows)"
    )
    path.write_text(
        "\n".join([path.read_text(), textwrap.indent("\n".join(snippets), " " * 4), rows])
    )
    return {**SMALL, "run": "mine", "only": "onnxruntime", "benchmarks": {"mine": {"path": "mine"}}}


def test_command_line_makes_a_top_level_key(here):
    made = plan(extended_example(here) | {"pauses_ms": "3,4"})[1]
    assert [comparison.point.pause_ms for comparison in made.comparisons] == [3, 4]


@pytest.mark.slow
def test_the_documented_snippets_give_a_flag_a_finding_and_a_table(project):
    project.configure(extended_example(project.folder))
    project.run("--pauses-ms", "7", "--", "results/pauses.csv")
    assert project.row(status="ok")["pause_ms"] == "7"
    assert "onnxruntime suffers most" in (project.results / "summary.md").read_text()
    with (project.results / "pauses.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file)) == [{"name": "onnxruntime", "status": "ok"}]

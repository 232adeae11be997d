"""Where opening a model is timed, an optimizer that is off never stands against one that is on."""

import re

import pytest

from onnxbench import catalogue
from onnxbench.analysis import between_runs
from onnxbench.analysis.gate import State
from onnxbench.errors import Refused
from onnxbench.report import scoreboard
from onnxbench.runs import loader
from support.direct import SMALL, measure, plan
from support.fabricate import Run, around
from support.project import ROOT

pytestmark = pytest.mark.usefixtures("here")

SECOND = "onnxruntime+unoptimized"
PLAIN = {"adapter": "onnxruntime", "options": {"graph_optimization": "disabled"}}
SILENT = """
class Adapter:
    modules = ("onnxruntime",)
    options = {"level": ("off", "on", "asked")}

    def __init__(self, options):
        from onnxbench.adapters import adapter_class
        level = {"off": "disabled", "on": "all"}.get(options.get("level"))
        self.open = adapter_class("onnxruntime")({"graph_optimization": level}).open

    def open(self, path, request): ...
"""
TELLING = f"""{SILENT}
    @staticmethod
    def optimizes(options, requested):
        return {{"off": False, "on": True}}.get(options.get("level"), requested)
"""


@pytest.fixture(autouse=True)
def adapters(here):
    (here / "silent.py").write_text(SILENT)
    (here / "telling.py").write_text(TELLING)


def own(adapter, level):
    return {"adapter": f"{adapter}.py", "options": {"level": level}}


def config(only, run="session_init", optimize=None, **more):
    settings = {"models": "gemm_chain", "optimize": optimize}
    if run == "cold_start":
        settings["layouts"] = "2-file"
    return {**SMALL, "only": only, "run": run, "benchmarks": {run: settings}, **more}


def cases(*arguments, **more):
    (comparison,) = plan(config(*arguments, **more))[1].comparisons
    return {case.implementation: case for case in comparison.cases}


def states(*arguments, **more):
    return {name: case.optimizer for name, case in cases(*arguments, **more).items()}


@pytest.mark.parametrize("run", ["session_init", "cold_start"])
def test_every_output_keeps_like_with_like(run):
    rivals = {"plain": PLAIN, "mine": own("telling", "off")}
    measured = measure(
        **config("onnxruntime,tract,plain,mine", run, implementations=rivals, floor=True)
    )
    on, off = {"onnxruntime", "tract"}, {SECOND, "plain", "mine"}
    levels = {
        r["implementation"]: r["effective"].get("graph_optimization")
        for r in measured.records
        if r["role"] == "runtime"
    }
    assert levels == {"onnxruntime": "all", "tract": None, **dict.fromkeys(off, "disabled")}
    assert len(measured.records) == 6
    rows = [row for row in measured.rows() if row["implementation"] != "floor"]
    assert all(row["ratio"] for row in rows)
    assert {(row["implementation"], row["baseline"]) for row in rows} == {
        *((name, "onnxruntime") for name in on),
        *((name, SECOND) for name in off),
    }
    assert {row["variant"] for row in rows} == {"2-file" if run == "cold_start" else ""}

    def named(rows):
        return {row.implementation for row in rows}

    summary = measured.typed
    assert all(named(f.rows) in (on, off) for found in summary.answers.values() for f in found)
    assert all(named(finding.rows) == on for finding in summary.lead)
    lines = scoreboard.of(summary).lines
    assert {frozenset(named(line.all)) for line in lines} == {frozenset(on), frozenset(off)}
    drawn = [
        {t.get_text().split()[0] for t in a.get_yticklabels()} for a in measured.figure(run).axes
    ]
    assert [names for names in drawn if names] == [on | {"floor"}, off]


def test_one_setting_alone_gives_the_rows_that_it_always_gave():
    both = cases("onnxruntime,tract,onnx", "cold_start", floor=True)
    for optimize, state in ((True, "on"), (False, "off")):
        found = cases("onnxruntime,tract,onnx", "cold_start", optimize, floor=True)
        assert list(found) == ["onnxruntime", "tract", "onnx", "floor"]
        assert (found["onnxruntime"].optimizer, found["tract"].optimizer) == (state, "on")
        assert found["onnxruntime"].spec["optimize"] is optimize
        assert all(found[name].key == both[name].key for name in ("tract", "onnx", "floor"))


def test_options_and_adapters_decide_the_state(monkeypatch):
    double = str(ROOT / "tests" / "adapters" / "double")
    monkeypatch.syspath_prepend(double)
    monkeypatch.setenv("PYTHONPATH", double)
    rivals = {
        "basic": {"adapter": "onnxruntime", "options": {"graph_optimization": "basic"}},
        **{level: own("telling", level) for level in ("on", "asked")},
    }
    assert states("basic,on,asked,onnx_light", implementations=rivals) == {
        **dict.fromkeys(("basic", "on", "asked"), "on"),
        **dict.fromkeys(("onnx_light", "asked+unoptimized"), "off"),
    }
    # A rival that never optimizes gets a baseline, and nothing else is added.
    assert states("onnxruntime,asked,onnx_light", optimize=True, implementations=rivals) == {
        **dict.fromkeys(("onnxruntime", "asked"), "on"),
        **dict.fromkeys(("onnx_light", SECOND), "off"),
    }


def test_a_row_with_no_like_baseline_has_a_figure_but_no_ratio():
    measured = measure(**config("onnxruntime,tract", optimize=False))
    for row in measured.rows(implementation="tract"):
        assert row["median"] > 0
        assert (row["baseline"], row["ratio"], row["verdict"]) == (None, None, None)
        assert "unlike_optimizer" in row["flags"]
    assert all(len(finding.rows) == 1 for finding in measured.typed.lead)
    assert scoreboard.of(measured.typed).lines[1].baseline is None


def test_an_adapter_that_does_not_tell_is_only_like_itself():
    rivals = {"a": own("silent", "on"), "b": own("silent", "on"), "c": own("silent", "off")}
    found = states("onnxruntime,a,b,c", implementations=rivals)
    assert found["a"] == found["b"]
    assert len({found["a"], found["c"], "on", "off"}) == 4


def test_what_took_effect_counts_for_more_than_what_was_declared():
    run = Run("session_init")
    run.add("base", first_result=around(100))
    for record in run.add("new", first_result=around(10)):
        record["effective"] = {"optimized": False}
    for case in run.cases:
        case["optimizer"] = "on"
    assert run.row("new", "first_result")["ratio"] is None


def test_a_gate_tests_both_settings_and_refuses_unlike_sides():
    gate = {"fail_on_worse": True, "samples": 20, "metrics": "first_result"}
    rivals = {"new": {"adapter": "onnxruntime"}, "silent": own("silent", "off"), "plain": PLAIN}
    for name, tests in (("new", 2), ("plain", 1)):
        raw = config(f"onnxruntime,{name}", implementations=rivals, **gate)
        assert plan(raw)[1].ledger.draft["gate"]["tests"] == tests
    for name, optimize in (("silent", None), ("tract", False)):
        raw = config(f"onnxruntime,{name}", optimize=optimize, implementations=rivals, **gate)
        with pytest.raises(Refused, match=f"cannot gate {name} against onnxruntime, because"):
            plan({**raw, "candidates": name})


def test_a_slowdown_with_the_optimizer_off_fails_the_gate():
    run = Run("session_init")
    for name, ms in {
        "base": 100,
        "new": 100,
        "base+unoptimized": 10,
        "new+unoptimized": 20,
    }.items():
        run.add(name, first_result=around(ms, 20))
        run.cases[-1]["optimizer"] = "on" if ms == 100 else "off"
    run.manifest["gate"] = {"candidates": ["new"], "tests": 2}
    assert [(t.baseline.implementation, t.state) for t in run.typed().gate.tests] == [
        ("base", State.CLEAR),
        ("base+unoptimized", State.REGRESSION),
    ]


def test_two_runs_with_different_settings_are_not_compared():
    runs = []
    for state, ms in (("off", 10), ("on", 100)):
        runs.append(run := Run("session_init"))
        for record in run.add("base", first_result=around(ms)):
            record["started_at"] += ms
        run.cases[0]["optimizer"] = state
    (test,) = between_runs.compare(*(run.loaded() for run in runs), None).tests
    assert (test.state, test.cost) == (State.BLIND, None)


def test_a_stored_release_loses_its_unlike_ratios():
    summary = catalogue.summary(loader.read(ROOT / "tests" / "data" / "format-1.zip").run)
    rows = [row for row in summary.rows if row.implementation == "tract" and row.values]
    assert {row.plan.name for row in rows if row.ratio} == {"kernels", "inference"}
    assert {row.plan.name for row in rows if not row.ratio} == {"cold_start", "session_init"}


def test_mistakes_are_refused_with_their_cause(here):
    (here / "telling.py").write_text(
        TELLING.replace("(options, requested)", "(self, options, requested)")
    )
    with pytest.raises(Refused, match=r"`optimizes\(options, requested\)` failed: TypeError"):
        cases("mine", implementations={"mine": own("telling", "on")})
    with pytest.raises(
        Refused, match=re.escape(f"{SECOND}: this name is reserved for built-in rows")
    ):
        cases("onnxruntime", implementations={SECOND: PLAIN})

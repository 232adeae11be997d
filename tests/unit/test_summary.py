"""Rows, flags and answers, from made-up records whose right values are known."""

import pytest

from support.fabricate import Run, around


@pytest.fixture
def run():
    made = Run()
    made.add("base", latency=around(10), decode_rate=around(100), peak_rss=around(50))
    return made


def fail(record, status="crashed"):
    record["status"] = status
    for entry in record["metrics"].values():
        entry.update(status=status, reason="it broke")


def test_each_metric_knows_its_direction(run):
    run.add("new", latency=around(20), decode_rate=around(200), peak_rss=around(25))
    rows = [run.row("new", metric) for metric in ("latency", "decode_rate", "peak_rss")]
    assert [row["ratio"] for row in rows] == pytest.approx([2, 2, 0.5])
    assert [row["verdict"] for row in rows] == ["worse", "better", "better"]
    assert all(
        row["ci_low"] <= row["median"] <= row["ci_high"] and not row["flags"] for row in rows
    )


def test_rows_are_held_against_the_floor_and_the_nearest_thread_count(run):
    run.add("floor", role="floor", latency=around(2))
    run.add("base", threads=4, latency=around(5))
    run.add("new", threads=4, latency=around(10))
    row = run.row("new", threads=4)
    assert (row["ratio"], row["baseline_threads"], row["floor_ratio"]) == pytest.approx((2, 4, 5))
    assert run.row("floor")["ratio"] is None


def test_one_failed_sample_fails_the_row(run):
    fail(run.add("new", latency=around(1))[3])
    row = run.row("new")
    assert (row["status"], row["median"], row["ratio"]) == ("crashed", None, None)
    assert run.answer("failed").startswith('new crashed on net, in "Inference": it broke (in 1 of')


def test_rivals_that_ran_one_after_the_other_are_apart(run):
    for record in run.add("new", latency=around(11.5)):
        record["started_at"] += 1e6
        record["ended_at"] += 1e6
    assert (run.row("new")["flags"], run.row("new")["verdict"]) == (["apart"], "inconclusive")


def test_one_interruption_does_not_part_rivals(run):
    run.add("new", latency=around(11.5))[3]["run_id"] = "resumed"
    assert (run.row("new")["flags"], run.row("new")["verdict"]) == ([], "worse")


def test_other_hardware_is_never_pooled_or_compared(run):
    for record in run.add("new", latency=[1] * 5 + [7] * 3)[5:]:
        record["host"]["hardware"]["processor"] = "Other"
    row = run.row("new")
    assert (row["samples"], row["median"], row["ratio"], row["flags"]) == (
        3,
        7,
        None,
        ["not_pooled"],
    )
    assert "more than one kind of hardware" in run.summary()["warnings"][0]


def test_a_control_that_loses_is_a_warning(run):
    run.add("control", latency=around(12), peak_rss=around(50))
    summary = run.summary()
    assert "1.20x slower" in summary["noise"][0]
    assert len(summary["warnings"]) == 1
    assert "measured twice as a control" in summary["warnings"][0]
    run.add("far", latency=around(100))
    assert run.summary()["warnings"] == []
    run.add("near", latency=around(12.5))
    assert len(run.summary()["warnings"]) == 1


def test_a_lazy_load_is_not_ranked_against_an_eager_one():
    run = Run("load_save")
    run.add("base", role="loader", load=around(100), load_touched=around(100))
    for record in run.add("lazy", role="loader", load=around(1), load_touched=around(150)):
        record["lazy"] = True
    assert (run.row("lazy", "load")["verdict"], run.row("lazy", "load")["flags"]) == (
        None,
        ["lazy"],
    )
    assert "base is the fastest" in run.answer("loader")


def test_loaders_and_runtimes_are_ranked_apart():
    run = Run("cold_start")
    run.manifest["benchmarks"]["cold_start"]["baselines"] = {
        "all": "base",
        "runtime": "base",
        "loader": "reader",
    }
    run.add("base", first_result=around(100), end_to_end=around(90))
    run.add("reader", role="loader", first_result=around(10), end_to_end=around(10))
    assert run.row("reader", "first_result")["baseline"] == "reader"
    assert run.row("reader", "end_to_end")["baseline"] == "base"


@pytest.mark.parametrize(
    ("flag", "change"),
    [
        ("other_cpu", {"other_cpu_s": 0.9}),
        ("overlap", {"started_at": 7000.5}),
        ("threads_differ", {"effective": {"threads": 2}}),
    ],
)
def test_flags_from_a_record(run, flag, change):
    run.add("new", latency=around(10))[-1].update(change)
    assert run.row("new")["flags"] == [flag]
    assert list(run.summary()["advice"]) == [flag]


def test_flags_from_the_values(run):
    run.add("wide", latency=around(10, spread=0.1))
    run.add("spiked", latency=[*around(10, 7), 50])
    run.add("many", threads=8, latency=around(10))
    for record in run.add("slowing", latency=around(10)):
        record["metrics"]["latency"]["timings_ns"] = list(range(100, 200))
    assert run.row("wide")["flags"] == ["high_variation"]
    assert run.row("wide")["samples_needed"] > 8
    assert (run.row("spiked")["flags"], run.row("spiked")["max"]) == (["outliers"], 50)
    assert run.row("many", threads=8)["flags"] == ["oversubscribed"]
    assert run.row("slowing")["flags"] == ["drift"]


def test_a_build_beside_a_sample_is_an_overlap_only_on_its_node(run):
    run.manifest["job_spans"] = [["b", 0.0, 5.0]]
    assert run.row("base")["flags"] == []
    run.manifest["job_spans"] = [["a", 0.0, 5.0]]
    assert run.row("base")["flags"] == ["overlap"]


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ([5] * 8, "new is the fastest, at 5.00 ms; base is 2.0x slower (2.0x to 2.0x)."),
        ([9.9] * 8, "there is no clear winner. base is at 10.0 ms; new is about the same (1.0% f"),
        (
            [6, 12] * 4,
            "there is no clear winner. base is at 10.0 ms; new shows no clear difference (1.67x",
        ),
        ([5] * 3, "new leads, at 5.00 ms; base looks 2.0x slower (too few samples)."),
    ],
)
def test_an_answer_is_no_stronger_than_its_verdict(values, said):
    run = Run()
    run.add("base", latency=[10] * len(values))
    run.add("new", latency=values)
    assert run.answer("steady").startswith(f"Inference latency for net: {said}")


def test_an_answer_compares_equal_threads_first():
    run = Run()
    run.add("base", latency=around(10))
    run.add("new", latency=around(13))
    run.add("base", threads=2, latency=around(6))
    said = run.typed().lead[0].text
    assert "on 1 thread, base is the fastest, at 9.98 ms; new is 1.30x slower" in said
    assert said.endswith("On 2 threads, base is at 5.99 ms; new has no result on 2 threads.")


def test_when_a_slower_start_pays_off():
    run = Run()
    run.add("base", latency=[10] * 8, start_ms=100)
    run.add("new", latency=[6] * 8, start_ms=502)
    assert "pays off after about 101 requests" in run.answer("slower start")


def test_whether_threads_pay(run):
    assert "threads" not in str(run.summary()["answers"])
    run.add("base", threads=4, latency=around(20))
    assert "more threads hurt" in run.answer("threads")


def test_the_gate(run):
    run.add("same", latency=around(10))
    run.add("slow", latency=around(15))
    fail(run.add("broken", latency=around(10))[0])
    for name, regressions in (("same", 0), ("slow", 1), ("broken", 1)):
        run.manifest["gate"] = {"candidates": [name], "tests": 1}
        assert len(run.summary()["gate"]["regressions"]) == regressions


def test_the_gate_corrects_for_its_number_of_comparisons():
    run = Run()
    run.add("base", latency=[10] * 12)
    run.add("new", latency=[9.9, 11, 11.1, 11.2, 11.3, 11.4, 11.5, 11.6, 11.7, 11.8, 11.9, 12])
    for tests, regressions in ((1, 1), (100, 0)):
        run.manifest["gate"] = {"candidates": ["new"], "tests": tests}
        assert len(run.summary()["gate"]["regressions"]) == regressions

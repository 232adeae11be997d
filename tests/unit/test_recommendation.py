"""What `--latency-budget` recommends, from made-up samples."""

import itertools

import pytest

from onnxbench import catalogue
from onnxbench.analysis import rows
from onnxbench.errors import Refused
from onnxbench.plan.manifest import describe
from onnxbench.report import prose
from onnxbench.runs.outline import size_label
from onnxbench.runs.run import Run
from support import direct
from support.fabricate import HOST, around

BENCHMARK = catalogue.built_in()["throughput"].with_settings("throughput", {"latency_budget": 10})
FACTS = describe(BENCHMARK, {"runtime": "base"})
METRICS = FACTS["metrics"]
_PLACES = itertools.count()


def _records(model, rate, p95, calls=300, slowest=99, status="ok", checked=True, **load):
    error, inputs = load.pop("error", {"relative_l2": 0.25}), load.pop("inputs", None)
    load = {"slowest_ms": slowest, "requests": calls, **load}
    place = next(_PLACES) / 1000
    values = dict.fromkeys(METRICS, 1) | {"request_rate": rate, "latency_p95": p95}
    entry = {"status": status, "reason": "", "checked": checked, "single_calls": calls}
    return {
        f"{place}/{round_}": {
            "fingerprint": str(place),
            "metrics": {name: {**entry, "value": v * noise} for name, v in values.items()},
            "tables": {"load": [load], "error": [error]},
            "settings": {"original": "net"},
            "model_sha256": model,
            "inputs": inputs,
            "round": round_,
            "run_id": "one",
            "started_at": round_ + place,
            "ended_at": round_ + place,
            "host": HOST,
            "cache": {},
        }
        for round_, noise in enumerate(around(1, 7))
    }


def case(name, rate, p95, fresh=None, model="net", sizes=None, point=None, **more):
    """A comparison and its records. `fresh` is the rate and the p95 of the run-off."""
    first = _records(model, rate, p95, **more)
    again = _records(model, *fresh, **more) if fresh else {}
    who = {"implementation": name, "role": "runtime", "threads": 1, "unavailable": None}
    who["optimizer"] = ""
    comparison = {
        "benchmark": "throughput",
        "workload": model,
        "variant": "",
        "size": size_label(sizes or {}),
        "elements": None,
        "dimensions": sizes or {},
        "batch_dimension": "b" if sizes else None,
        "cache": "warm",
        "alpha": 0.05,
        "parameters": {"concurrency": 2, "arrival_rate": None, **(point or {})},
        "group": "variants",
        "cases": [
            {
                **who,
                "optimizer": "",
                "metrics": list(METRICS),
                "records": [*first],
                "run_off": [*again],
            }
        ],
    }
    return comparison, first | again


def results(cases):
    draft = {
        "benchmarks": {"throughput": FACTS},
        "comparisons": [comparison for comparison, _ in cases],
        "gate": None,
        "config": {},
        "implementations": {},
        "models": {},
    }
    records = {path: record for _, own in cases for path, record in own.items()}
    return rows.results(Run.unfinished(draft, records), "throughput", BENCHMARK)


def decisions(cases):
    return prose.sentences(each for each in BENCHMARK.findings(results(cases)) if each.is_decision)


def decided(*cases):
    (said,) = decisions(cases)
    return said


def test_the_finalists_are_the_two_fastest_inside_the_budget():
    cases = [case("slow", 10, 1), case("late", 900, 11), case("best", 300, 9), case("next", 200, 4)]
    cases += [case("wrong", 999, 1, status="wrong_output"), case("control", 400, 1)]
    finalists = BENCHMARK.run_off()(results(cases))
    assert [series.implementation for series in finalists] == ["best", "next"]
    assert "none is confirmed" in decided(*cases)
    assert "Left out: net on wrong. It has no figures (wrong_output)" in decided(*cases)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"error": {"relative_l2": None, "finite": False}}, "It gives NaN"),
        ({"error": {"relative_l2": 0.6}}, "Its relative L2 error is 0.6, above the limit of 0.25"),
        ({"error": {"top1_agreement": 0.5}}, "Its top-1 agreement is 50.0%, below"),
        ({"error": {"problem": "It lacks 'boxes'"}}, "It lacks 'boxes'"),
        ({"error": {}}, "Its error against the first model is not known"),
        ({"checked": False}, "Its outputs are unchecked"),
    ],
)
def test_a_faulty_variant_is_no_finalist_and_never_wins(fault, reason):
    cases = [case("a", 100, 5, (100, 5)), case("a", 900, 1, (900, 1), model="bad", **fault)]
    assert [each.subject.workload for each in BENCHMARK.run_off()(results(cases))] == ["net"]
    said = decided(*cases)
    assert "run net on a" in said and f"Left out: bad on a. {reason}" in said
    assert "at most 0.25 (--max-error)" in said
    assert "nothing is recommended" in decided(cases[1])


def last_fresh(made):
    comparison, records = made
    return records[comparison["cases"][0]["run_off"][-1]]


def test_a_single_fresh_sample_can_undo_a_finalist():
    late, wrong = (case(name, 300, 5, (300, 5), model="int8") for name in "ab")
    last_fresh(late)["metrics"]["latency_p95"]["value"] = 11
    last_fresh(wrong)["tables"]["error"] = [{"finite": False}]
    said = decided(late, wrong)
    assert "none is confirmed" in said and "at worst 11.0 ms" in said and "gives NaN" in said


def test_one_with_plain_room_is_measured_again_too():
    cases = [case("a", 300, 9, (300, 12)), case("b", 200, 9, (200, 11)), case("c", 150, 8)]
    cases.append(case("d", 100, 2, (100, 2)))
    assert [each.implementation for each in BENCHMARK.run_off()(results(cases))] == [*"abd"]
    assert "run net on d" in decided(*cases)


def test_no_budget_is_promised_on_a_guess_or_on_an_earlier_release_s_short_loads():
    guessed = case("a", 300, 1, (300, 1), inputs={"guessed_values": {"steps": "1"}})
    assert "be promised, as a guessed input steers the work. Give --value steps=" in decided(
        guessed
    )
    load = {"offered": 100, "backlog": 0, "utilization": 0.9, "point": {"arrival_rate": 36}}
    short = case("a", 36, 5, (36, 5), **load)
    assert "no latency budget can be promised, as an earlier release" in decided(short)
    flagged = [row.metric for row in results([short]).rows if "short_load" in row.flags]
    assert flagged == ["latency", "latency_p95", "latency_p99"]


@pytest.mark.parametrize(
    ("first", "second", "winner", "words"),
    [
        ((280, 8), (200, 5), "a", ["280 requests/s with a p95 latency of 8.00 ms", "confirm its"]),
        ((201, 8), (200, 5), "a", ["201 requests/s", "did not hold up"]),
        ((150, 8), (210, 5), "b", ["210 requests/s", "favoured a with", "did not hold up"]),
        ((300, 12), (210, 5), "b", ["210 requests/s", "left the budget, with a p95 latency of 12"]),
        ((280, 8), (400, 15), "a", ["The runner-up, b with", "left the budget"]),
        ((280, 12), (200, 15), None, ["none is confirmed to fit"]),
    ],
)
def test_fresh_samples_have_the_last_word(first, second, winner, words):
    said = decided(case("a", 333, 9, first), case("b", 222, 5, second))
    assert all(each in said for each in words), said
    assert f"run net on {winner} with" in said if winner else "run " not in said
    assert "333" not in said


def test_the_next_is_named_when_both_finalists_leave_the_budget():
    said = decided(case("a", 300, 9, (300, 12)), case("b", 200, 9, (200, 11)), case("c", 100, 2))
    assert "The next, which was not measured again, is net on c" in said


def test_it_says_when_none_fits():
    said = decided(case("a", 300, 30), case("b", 100, 12))
    assert "none fits the latency budget of 10 ms. The nearest is net on b" in said
    assert "no case has figures" in decided(case("a", 1, 1, status="crashed"))


def test_too_few_requests_are_held_to_their_slowest():
    said = decided(case("a", 30, 5, calls=20, slowest=11))
    assert "none fits" in said
    assert "Raise `max_measure_s`" in said
    said = decided(case("a", 30, 5, (30, 5), calls=20, slowest=7))
    assert "run net on a" in said and "a slowest request of 7.00 ms" in said
    assert "judged on 14 requests" in decided(case("a", 30, 5, (30, 5), calls=2, slowest=7))
    assert "run net on a" in decided(case("a", 30, 3, (30, 3), calls=2, slowest=4))


def test_at_an_arrival_rate_it_must_be_sustained_and_latency_breaks_the_tie():
    def at(name, rate, p95, utilization, worst=7):
        load = {"offered": 300, "backlog": 0, "utilization": utilization, "worst_p95_ms": worst}
        return case(name, rate, p95, (rate, p95), point={"arrival_rate": round(rate, -2)}, **load)

    said = decided(at("a", 390, 5, 1.02), at("b", 201, 6, 0.5), at("c", 199, 3, 0.3))
    assert "run net on c" in said
    assert "confirm its lead in latency over the runner-up, b with" in said
    assert "no case sustains" in decided(at("a", 390, 5, 1.02))
    said = decided(at("a", 390, 8, 0.9, worst=19), at("b", 201, 6, 0.5))
    assert "run net on b" in said
    assert "may not keep the budget, with a p95 latency of 8.00 ms (at worst 19.0 ms)" in said


def test_doubts_and_a_variant_s_error_are_said():
    said = decided(case("a", 100, 5), case("a", 300, 5, (300, 5), model="int8", loop_share=1))
    for words in ("run int8 on a", "Against net it has a relative L2 error of 0.25"):
        assert words in said
    assert "Python clients" in said


def test_batches_are_rivals_but_lengths_are_not():
    def sized(batch, length, rate):
        sizes = {"b": batch, "length": length}
        return case("a", rate, 5, (rate, 5), sizes=sizes, point={"batch": batch})

    cases = [sized(1, 8, 400), sized(8, 8, 100), sized(1, 64, 90), sized(8, 64, 10)]
    short, long = decisions(cases)
    assert "run net (b=8,length=8)" in short
    assert "(800 items/s)" in short
    assert "They confirm its lead" in short
    assert "run net (b=1,length=64)" in long


def test_its_flags_ask_for_it_and_bad_values_are_refused(here):
    for key in ("concurrency", "latency_budget"):
        assert "throughput" in direct.resolve({key: 3}).benchmarks
    assert "throughput" not in direct.resolve({}).benchmarks
    for key, value in (("concurrency", 0), ("concurrency", 5000), ("latency_budget", -1)):
        with pytest.raises(Refused, match=key):
            direct.resolve({key: value})
    with pytest.raises(Refused, match="arrival_rate"):
        direct.resolve({"benchmarks": {"throughput": {"arrival_rate": 0}}})

"""`throughput` against servers of known capacity, on a simulated clock."""

from pathlib import Path

import onnx
import pytest
from onnx import helper

from onnxbench import records
from onnxbench.store import layout
from support import direct, figures, serving

pytestmark = pytest.mark.slow


def about(value):
    return pytest.approx(value, rel=1e-3)


def measure(servers, dims=None, loop=None, **settings):
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", 8]) for n in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    onnx.save(model, "neg.onnx")
    return direct.measure(
        models={"neg": {"path": "neg.onnx", "dims": dims or {"n": 1}}},
        implementations={
            name: {"adapter": str(Path(serving.__file__)), "options": options}
            for name, options in servers.items()
        },
        only=list(servers),
        run=["throughput"],
        benchmarks={"throughput": {"loop": loop or {}, **settings}},
    )


def of(measured, name, concurrency):
    """Its rows by metric."""
    rows = measured.rows(implementation=name)
    return {row["metric"]: row for row in rows if row["more"]["concurrency"] == concurrency}


def test_back_to_back_clients_find_the_capacity(here):
    servers = {"two_slots": {"service_ms": 20, "slots": 2}}
    measured = measure(servers, concurrency=[1, 2, 6], max_measure_s=0.6)
    for concurrency, capacity, latency_ms in ((1, 50, 20), (2, 100, 20), (6, 100, 60)):
        rows = of(measured, "two_slots", concurrency)
        rate = rows["request_rate"]
        assert rate["median"] == about(capacity)
        assert (rate["unit"], rate["more"]["arrival_rate"]) == ("requests/s", None)
        assert not {"client_bound", "unsustained", "unchecked"} & set(rate["flags"])
        assert [rows[name]["median"] for name in ("latency", "latency_p95")] == about(
            [latency_ms] * 2
        )
        assert rows["cpu_per_request"]["median"] == serving.CPU_MS
        assert "few_calls" in rows["latency_p99"]["flags"]
    rates, medians, tails = map(figures.curves, measured.figure("throughput").axes)
    assert rates == [[(1, about(50)), (2, about(100)), (6, about(100))]]
    assert [medians, tails] == [[[(1, about(20)), (2, about(20)), (6, about(60))]]] * 2


def test_batches_are_compared_by_items_and_a_run_off_sample_that_was_cut_short_is_retaken(here):
    def run():
        settings = {"concurrency": 1, "latency_budget": 900, "max_measure_s": 0.1}
        return measure({"flat": {"service_ms": 5}}, {"n": [1, 16]}, **settings)

    def run_off(measured):
        comparisons = measured.source.run.manifest["comparisons"]
        return [path for each in comparisons for path in each["cases"][0]["run_off"]]

    measured = run()
    row = measured.row(metric="request_rate", size="n=16")
    assert row["more"]["items_per_s"] == pytest.approx(16 * row["median"])
    (said,) = measured.summary["decisions"]
    assert "run neg (n=16) on flat with 1 thread and concurrency 1" in said
    assert "on fresh samples" in said
    assert list(measured.summary["figures"]) == ["throughput-budget", "throughput"]
    (axes,) = measured.figure("throughput-budget").axes
    *choices, budget = (line.get_xydata().tolist() for line in axes.lines)
    assert choices == [[about([5, 200])], [about([5, 3200])]]
    assert {x for x, _ in budget} == {900}

    first = run_off(measured)
    fresh = [measured.source.run.records[path] for path in first]
    assert [record["round"] for record in fresh] == [*range(8)] * 2
    assert len({record["stage"] for record in fresh} - {""}) == 1
    killed = Path(layout.RESULTS, first[3])
    cut_short = {**records.read_json(killed), "cut_short": {"by": "machine", "limit": None}}
    records.write_json(killed, records.sealed(cut_short))
    second = run_off(run())
    assert killed.exists() and len(second) == len(first)
    assert set(first) - set(second) == {first[3]}
    assert run_off(run()) == second


def test_it_measures_until_the_tails_have_enough_requests(here):
    measured = measure({"quick": {"service_ms": 2}}, concurrency=4, max_measure_s=20)
    (record,) = measured.records
    assert 300 <= record["metrics"]["latency_p99"]["single_calls"] < 400
    assert not any("few_calls" in row["flags"] for row in measured.rows())


def test_an_arrival_rate_beyond_the_capacity_is_flagged(here):
    servers = {"one_slot": {"service_ms": 10, "slots": 1}}
    measured = measure(servers, concurrency=4, arrival_rate=[25, 200], max_measure_s=1)
    said = " ".join(text for each in measured.summary["answers"] for text in each["sentences"])
    assert "1 of 1 case could not keep up with the arrival rate" in said
    light, heavy = (
        {row["metric"]: row for row in measured.rows() if row["more"]["arrival_rate"] == rate}
        for rate in (25, 200)
    )
    assert light["request_rate"]["median"] == pytest.approx(25, rel=0.02)
    assert light["latency"]["median"] == about(10)
    assert "unsustained" not in light["request_rate"]["flags"]
    assert 95 < heavy["request_rate"]["median"] <= 100
    assert heavy["latency"]["median"] > 120  # inside the server, a request takes about 40 ms
    assert all("unsustained" in heavy[metric]["flags"] for metric in ("request_rate", "latency"))


def test_a_queue_inside_the_session_is_unsustained_too(here):
    servers = {"one_slot": {"service_ms": 10, "slots": 1}}
    measured = measure(servers, concurrency=64, arrival_rate=125, max_measure_s=0.8)
    assert "unsustained" in measured.row(metric="request_rate")["flags"]


def test_a_stall_delays_all_that_were_due_during_it(here):
    servers = {"stalling": {"service_ms": 1, "kind": "stalls"}}
    measured = measure(servers, concurrency=1, arrival_rate=200, max_measure_s=1.5)
    assert measured.row(metric="latency_p95")["median"] > 200


def test_faults_under_load_and_sessions_with_a_state(here):
    kinds = ("slips", "shares", "raises", "stateful", "clients")
    servers = {kind: {"service_ms": 4, "kind": kind} for kind in kinds}
    measured = measure(servers, concurrency=[1, 4], max_measure_s=0.3, loop={"warmup_calls": 0})
    found = {
        kind: [of(measured, kind, count)["request_rate"] for count in (1, 4)] for kind in kinds
    }
    assert {kind: [row["status"] for row in rows] for kind, rows in found.items()} == {
        "slips": ["wrong_output", "wrong_output"],
        "shares": ["ok", "wrong_output"],
        "raises": ["unsupported", "unsupported"],
        "stateful": ["ok", "unsupported"],
        "clients": ["ok", "ok"],
    }
    assert "out of buffers" in found["raises"][1]["reason"]
    assert "client()" in found["stateful"][1]["reason"]


def test_rows_that_python_limits_are_flagged(here):
    servers = {"instant": {"service_ms": 0}, "spinning": {"service_ms": 2, "kind": "spins"}}
    measured = measure(servers, concurrency=[1, 3], loop={"measure_s": 0.25}, max_measure_s=0.25)
    flagged = {
        (row["implementation"], row["more"]["concurrency"])
        for row in measured.rows(metric="request_rate")
        if "client_bound" in row["flags"]
    }
    assert flagged >= {("instant", 1), ("spinning", 3)}
    assert ("spinning", 1) not in flagged


def test_checked_outputs_take_no_memory(here):
    peaks = []
    for rows in (1, 2**17):  # 4 MiB for each output
        measured = measure({"plain": {"service_ms": 1}}, {"n": rows}, concurrency=1)
        peaks.append(measured.row(metric="peak_rss")["median"])
        assert measured.records[0]["tables"]["load"][0]["requests"] > 20
    assert peaks[1] - peaks[0] < 16

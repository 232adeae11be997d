"""The latencies at an arrival rate are those of a long load, and a budget holds over one."""

import heapq

import numpy as np
import onnx
import pytest

from onnxbench.benchmarks.throughput import long_load
from support import direct, one_queue

SERVICE_NS = 25e6


def ends_ns(due_ns, work_ns, slots):
    """The truth: every request goes through a queue with so many slots, in order."""
    free, ends = [0.0] * slots, []
    for due, work in zip(due_ns.tolist(), work_ns.tolist(), strict=True):
        ends.append(max(due, free[0]) + work)
        heapq.heapreplace(free, ends[-1])
    return np.array(ends)


def true_p95s_ns(rate, slots=1, spread=0, loads=21):
    rng, found = np.random.default_rng(1), []
    for _ in range(loads):
        due_ns = np.cumsum(rng.exponential(1e9 / rate, 3000))
        work_ns = SERVICE_NS * rng.lognormal(-(spread**2) / 2, spread, 3000)
        found.append(np.percentile(ends_ns(due_ns, work_ns, slots) - due_ns, 95))
    return found


@pytest.mark.parametrize("utilization", [0.5, 0.8, 0.95])
@pytest.mark.parametrize(("clients", "slots", "spread"), [(1, 1, 0.2), (4, 4, 0.2), (4, 1, 0.02)])
def test_the_estimate_is_near_a_long_load_and_the_worst_is_above_it(
    utilization, clients, slots, spread
):
    rng, rate = np.random.default_rng(0), utilization * slots * 1e9 / SERVICE_NS
    estimates = []
    for seed in range(8):
        work_ns = SERVICE_NS * rng.lognormal(-(spread**2) / 2, spread, (2, 100))
        due_ns = np.cumsum(rng.exponential(1, 100))
        due_ns *= 100e9 / rate / due_ns[-1]
        saturated = np.sort(ends_ns(np.zeros(100), work_ns[0], slots))
        own = [np.diff(saturated[client::clients], prepend=0) for client in range(clients)]
        latencies_ns = ends_ns(due_ns, work_ns[1], slots) - due_ns
        paces_ns = long_load.pace_ns(own)
        estimates.append(long_load.estimate(due_ns, latencies_ns, paces_ns, rate, seed))
    truth = true_p95s_ns(rate, slots, spread)
    typical = np.median([each.typical.p95_ns for each in estimates])
    assert 0.7 < typical / np.median(truth) < 1.5
    assert max(each.worst_p95_ns for each in estimates) > np.percentile(truth, 95)


def test_a_stall_that_the_replay_cannot_explain_still_counts():
    due_ns, latencies_ns = np.arange(1, 101) * 1e8, np.full(100, 1e6)
    latencies_ns[40:50] = 9e8
    found = long_load.estimate(due_ns, latencies_ns, np.full(100, 1e6), 10, 0).typical
    assert (found.median_ns, found.p95_ns) == pytest.approx((1e6, 9e8))


def test_a_single_request_is_enough_for_a_replay():
    paces_ns = long_load.pace_ns([[8_000], [16_000]])
    assert long_load.estimate([5], [8_000], paces_ns, 0.1, 0).typical.p95_ns == 8_000


def measure(servers, seed=42, samples=1, **settings):
    text = '<ir_version: 10, opset_import: ["": 18]> g (float[8] x) => (float[8] y) {y = Neg(x)}'
    onnx.save(onnx.parser.parse_model(text), "neg.onnx")
    entry = {"adapter": one_queue.__file__, "options": {"service_ms": 25}}
    return direct.measure(
        models={"neg": "neg.onnx"},
        implementations=dict.fromkeys(servers, entry),
        only=servers,
        run=["throughput"],
        seed=seed,
        samples=samples,
        benchmarks={"throughput": {"concurrency": 1, "max_measure_s": 5, **settings}},
    )


def test_near_the_capacity_the_p95_is_that_of_a_long_load_and_the_budget_is_not_promised(here):
    measured = measure(["server"], arrival_rate=[20, 36], latency_budget=250)
    for rate in (20, 36):
        row = measured.row(metric="latency_p95", variant=f"concurrency=1,arrival_rate={rate}")
        assert row["median"] == pytest.approx(np.median(true_p95s_ns(rate)) / 1e6, rel=0.2)
        assert ("near_capacity" in row["flags"]) == (rate == 36)
    (said,) = measured.summary["decisions"]
    assert "run neg on server with 1 thread and concurrency 1 at 20 requests/s" in said
    loads = [record["tables"]["load"][0] for record in measured.records]
    assert [load["capacity_per_s"] for load in loads] == pytest.approx([40] * 10, rel=1e-3)
    assert len({load["seed"] for load in loads}) == 9  # a run-off has arrivals of its own


def test_arrivals_follow_the_seed_and_the_round_but_not_the_rival(here):
    def slowest_ms(servers, **more):
        records = measure(servers, arrival_rate=30, **more).records
        return [round(record["tables"]["load"][0]["slowest_ms"], 2) for record in records]

    first, second, *rival = slowest_ms(["a", "b"], samples=2)
    assert rival == [first, second] and first != second
    assert slowest_ms(["c"]) == [first]
    assert slowest_ms(["c"], seed=7) != [first]

"""throughput: several clients on one session."""

from __future__ import annotations

import contextlib
import random
import zlib
from array import array
from itertools import accumulate, chain
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.benchmarks.inference import error
from onnxbench.benchmarks.throughput import facts, long_load
from onnxbench.benchmarks.throughput.clients import NEVER_NS, Client, Stop, Traffic
from onnxbench.benchmarks.throughput.mix import Mix
from onnxbench.benchmarks.throughput.outputs import Kept
from onnxbench.worker import memory, running, steady
from onnxbench.worker.loop import median
from onnxbench.worker.requests import Requests
from onnxbench.worker.sample import Failure

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds
    from onnxbench.worker.sample import Sample

_FOR_P99, _FOR_P95 = 300, 100
_FOR_EACH_CLIENT = 25
"""The clients do not end together. With this many each, that costs the rate under 2%."""
_GRACE = 1.25
"""A backlog is worked off until this multiple of the time in which requests arrive."""
_SHORTEST_WATCH_NS = 100_000_000
_WARM_S = 10
"""The longest that the clients take to meet a dataset's shapes before a load."""
_CROSS_CHECK = Stop(least_s=0, most_s=0.1, wanted=200, most_calls=200)


def _sessions(session: Any, count: int) -> list[Any]:
    if count > 1 and hasattr(session, "client"):
        return [session.client() for _ in range(count)]
    if count > 1 and (hasattr(session, "reset") or hasattr(session, "replay")):
        reason = "its session keeps a state and has no `client()`, so it serves only one client"
        raise Failure("unsupported", reason)
    return [session] * count


def _stop(sample: Sample, rate: float) -> Stop:
    """Enough requests for p99 if they fit in the cap at this rate, and otherwise for p95."""
    limits, least = steady.limits(sample), _FOR_EACH_CLIENT * sample.point.concurrency
    most_s = max(sample.point.max_measure_s, limits["measure_s"])
    wanted = _FOR_P99 if rate * most_s >= _FOR_P99 else _FOR_P95
    return Stop(limits["measure_s"], most_s, max(wanted, least), limits["measure_calls"])


def _arrival_seed(sample: Sample) -> int:
    """The rivals of a round meet the same arrivals. Other rounds, and a run-off, meet others."""
    case = sample.case
    return zlib.crc32(repr((case["seed"], case["round"], bool(case["stage"]))).encode())


def _schedule_ns(rate: float, stop: Stop, seed: int) -> array[int]:
    """Poisson arrivals, stretched so that their mean rate is exactly the one asked for."""
    count = min(max(stop.wanted, rate * stop.least_s), rate * stop.most_s, stop.most_calls)
    count = max(round(count), 1)
    draw = random.Random(seed).expovariate
    times = array("d", accumulate(draw(1) for _ in range(count)))
    scale = count / rate * 1e9 / times[-1]
    return array("q", (int(each * scale) for each in times))


def _loop_ns(feeds: Feeds) -> float:
    """What the clients' loop takes for a request that does nothing."""
    idle = Traffic([Client(SimpleNamespace(run=len), feeds)], lambda outputs: NEVER_NS)
    timings_ns = []
    for _ in range(5):
        idle.back_to_back(Stop(1, 1, 0, 1000), NEVER_NS)
        timings_ns.append(sum(idle.clients[0].latencies_ns) / idle.count())
    return min(timings_ns)


def _other_feeds(feeds: Feeds) -> Feeds:
    """Inputs of the same shapes and values, with those of the largest in another order."""
    arrays = {name: value for name, value in feeds.items() if isinstance(value, np.ndarray)}
    most = max((value.size for value in arrays.values()), default=0)
    return {**feeds, **{name: np.roll(a, 1) for name, a in arrays.items() if a.size == most > 1}}


def _ask_otherwise(clients: list[Client]) -> None:
    """Give half the clients other inputs, whose answers are dropped.

    A session that hands one client another's answer would pass if all asked the same.
    """
    for client in clients[1::2]:

        def ask_otherwise(feeds: Any, run: Any = client.run) -> Any:
            with contextlib.suppress(Exception):  # the model may decline them
                run(feeds)

        client.run, client.feeds = ask_otherwise, _other_feeds(client.feeds)


def _cross_check(clients: list[Client], kept: Kept) -> None:
    """Run an untimed load in which every answer is kept for the check."""

    def show_all(outputs: object) -> int:
        if outputs is not None:
            kept.show(outputs)
        return 0

    Traffic(clients, show_all).back_to_back(_CROSS_CHECK, 0)
    for client in clients:
        show_all(client.last)


def _latencies_ns(traffic: Traffic) -> Any:
    return np.concatenate([np.asarray(each.latencies_ns) for each in traffic.clients])


def _report_latencies(sample: Sample, tails: long_load.Tails, count: int) -> None:
    sample.report("latency", max(tails.median_ns, 1))
    sample.report("latency_p95", max(tails.p95_ns, 1), single_calls=count)
    sample.report("latency_p99", max(tails.p99_ns, 1), single_calls=count)


def _report_long_load(
    sample: Sample, traffic: Traffic, schedule_ns: array[int], stop: Stop, found: facts.Facts
) -> None:
    """Find the capacity back to back, and report the latencies of a long load at the same rate."""
    rate, latencies_ns = sample.point.arrival_rate, _latencies_ns(traffic)
    saturated = Traffic(traffic.clients, lambda outputs: NEVER_NS)
    saturated.back_to_back(stop, NEVER_NS)
    paces_ns = long_load.pace_ns([client.latencies_ns for client in saturated.clients])
    long = long_load.estimate(schedule_ns, latencies_ns, paces_ns, rate, found["seed"])
    _report_latencies(sample, long.typical, len(latencies_ns))
    found["capacity_per_s"] = 1e9 / max(float(paces_ns.mean()), 1)
    found["utilization"] = max(found["utilization"], rate / found["capacity_per_s"])
    found["observed_p95_ms"] = long_load.tails(latencies_ns).p95_ns / 1e6
    found["worst_p95_ms"] = long.worst_p95_ns / 1e6


def _at_rate(traffic: Traffic, schedule_ns: array[int], seed: int) -> tuple[float, facts.Facts]:
    """The time that the answers took, and what tells whether the rate was sustained."""
    latencies_ns = [each for client in traffic.clients for each in client.latencies_ns]
    lateness_ns = [each for client in traffic.clients for each in client.lateness_ns]
    busy_ns = sum(client.busy_ns for client in traffic.clients) / len(latencies_ns)
    arriving_ns = schedule_ns[-1]
    # The last request must be answered too, and that is no sign of falling behind.
    last_answer_ns = min(latencies_ns) if len(latencies_ns) == len(schedule_ns) else 0
    span_ns = max(arriving_ns, traffic.span_ns() - last_answer_ns)
    return span_ns, {
        "offered": len(schedule_ns),
        "seed": seed,
        "backlog": round(len(schedule_ns) - len(latencies_ns) * arriving_ns / span_ns),
        "utilization": busy_ns * len(schedule_ns) / arriving_ns / len(traffic.clients),
        "lateness_share": median(lateness_ns or [0]) / max(median(latencies_ns), 1),
    }


def _warm_up(sample: Sample, clients: list[Client], kept: Kept) -> float:
    """Returns a first estimate of the request rate."""
    Traffic(clients, kept.show).back_to_back(Stop(0, 0, 0, 1), NEVER_NS)
    memory.note(sample, "first_run")
    kept.cost(clients[0].last)
    for client in clients:
        kept.show(client.last)
    limits, traffic = steady.limits(sample), Traffic(clients, kept.show)
    seconds = limits["warmup_s"]
    traffic.back_to_back(Stop(seconds, seconds, 0, limits["warmup_calls"]), NEVER_NS)
    return traffic.count() * 1e9 / traffic.span_ns()


def _timed(
    sample: Sample, clients: list[Client], kept: Kept, checks: bool, mix: Mix | None = None
) -> None:
    """Warm up, run the load, and report all its figures."""
    rate, estimate = sample.point.arrival_rate, _warm_up(sample, clients, kept)
    stop, warm_bytes = _stop(sample, rate or estimate), memory.read()["peak_bytes"]
    if mix:  # each rival starts at the same request, and goes through all of them
        stop = stop._replace(wanted=max(stop.wanted, len(mix.held)))
        mix.restart()
    traffic, seed = Traffic(clients, kept.show), _arrival_seed(sample)
    pause_ns = kept.pause_ns if checks else NEVER_NS
    schedule_ns = _schedule_ns(rate, stop, seed) if rate else array("q")
    if rate:
        traffic.when_due(schedule_ns, int(schedule_ns[-1] * _GRACE), pause_ns)
    else:
        traffic.back_to_back(stop, pause_ns, watch=len(clients) > 1)
    timings = len(schedule_ns) + traffic.count() + sum(len(each.lateness_ns) for each in clients)
    own_bytes = timings * schedule_ns.itemsize
    sample.report("peak_rss", max(memory.peak(sample, "last_run") - own_bytes, warm_bytes))
    lasts = [client.last for client in clients if client.latencies_ns]
    for outputs in lasts:
        kept.show(outputs)
    if rate:
        span_ns, found = _at_rate(traffic, schedule_ns, seed)
    else:
        span_ns = traffic.span_ns()
        found = {"loop_share": _loop_ns(clients[0].feeds) * traffic.count() / span_ns}
        if traffic.looks and span_ns >= _SHORTEST_WATCH_NS:
            found["lock_share"] = traffic.looks_at_held_lock / traffic.looks
    shown = sum(client.shown for client in clients) + len(lasts)
    found["outputs_checked"] = min(shown, traffic.count()) if checks else 0
    count, slowest_ms = traffic.count(), int(_latencies_ns(traffic).max()) / 1e6
    found |= {"requests": count, "seconds": span_ns / 1e9, "slowest_ms": slowest_ms}
    sample.report("request_rate", count * 1e9 / span_ns)
    sample.report("cpu_per_request", max(traffic.cpu_ns / count, 1))
    if rate:
        _report_long_load(sample, traffic, schedule_ns, _stop(sample, estimate), found)
    else:
        _report_latencies(sample, long_load.tails(_latencies_ns(traffic)), count)
    sample.table(facts.TABLE, [found])


def _on_dataset(sample: Sample, session: Any, typical: Feeds, kept: Kept) -> None:
    """The outputs of the load are checked, and then those of every request from one client."""
    requests = Requests(sample, session)
    mix = Mix(requests, typical)
    with sample.library("run", spoils=True):
        clients = [Client(each, typical) for each in _sessions(session, sample.point.concurrency)]
        for client in clients:
            client.run = mix.through(client.run)
        Traffic(clients, kept.show).back_to_back(Stop(0, _WARM_S, *[len(mix.held)] * 2), NEVER_NS)
        _timed(sample, clients, kept, True, mix)
        _cross_check(clients, kept)
    sum(requests.call(session, range(requests.count), keep=True))
    running.note_settings(sample, session, typical)
    requests.check(chain(kept.outputs(), requests.kept()), sample.case["metrics"])
    if sample.point.original:
        error.note_of_dataset(sample, requests)


def measure(sample: Sample) -> None:
    sample.clients = sample.point.concurrency
    session, inputs = steady.start(sample)
    feeds, kept = inputs["feeds"], Kept(sample.case["scratch"])
    if "dataset" in sample.case["reference"]["summary"]:
        _on_dataset(sample, session, feeds, kept)
        return
    streams = hasattr(session, "replay")  # its outputs lag, and are checked by a replay
    with sample.library("run", spoils=True):
        clients = [Client(each, feeds) for each in _sessions(session, sample.point.concurrency)]
        _timed(sample, clients, kept, checks=not streams)
        if not streams:
            _ask_otherwise(clients)
            _cross_check(clients, kept)
    outputs, _ = running.run_once(sample, session, feeds, "run")  # so far, only its clients ran
    running.note_settings(sample, session, feeds)
    if streams:
        running.check_run(sample, session, feeds, outputs, sample.case["metrics"])
    else:
        running.check_each(sample, "outputs", kept.outputs(), sample.case["metrics"])
    if sample.point.original:
        error.note(sample, outputs)

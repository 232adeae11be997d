"""Rivals that take turns: each in a process of its own, and never two at once."""

import itertools
import os
from unittest import mock

import pytest

from onnxbench.worker.loop import Loop
from support.direct import measure
from support.fabricate import Run
from support.project import faulty, kernels

pytestmark = pytest.mark.usefixtures("here")

# A thread that never rests, as a spinning pool does, notes when it runs.
SPINNING = """
import os, threading, time
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    def open(self, path, request):
        log = os.open("ticks", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        def spin():
            while True:
                os.write(log, b"%d\\n" % os.getpid())
                time.sleep(0.001)
        threading.Thread(target=spin, daemon=True).start()
        return super().open(path, request)
"""


def in_turns(rivals, **more):
    return measure(**kernels(*rivals, implementations=rivals, interleave="turns", **more))


def test_they_alternate_and_the_one_that_waits_is_stopped(here):
    (here / "spinning.py").write_text(SPINNING)
    rivals = {name: {"adapter": "spinning.py"} for name in "ab"}
    measured = in_turns(rivals, loop={"measure_s": 0.5, "measure_calls": 10**7})
    stretches = [pid for pid, _ in itertools.groupby((here / "ticks").read_text().split())]
    assert len(set(stretches)) == 2
    assert 10 <= len(stretches) <= 100  # two threads that both ran would alternate a thousand times
    first, second = measured.records
    assert first["turns"] == second["turns"]
    assert len(first["metrics"]["latency"]["turns"]) == 40
    assert not any("overlap" in row["flags"] for row in measured.rows())


THREADED = """
import os, threading
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    def open(self, path, request):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        session, threads = super().open(path, request), os.listdir("/proc/self/task")
        session.settings = lambda _: {t: sorted(os.sched_getaffinity(int(t))) for t in threads}
        return session
"""


def test_every_thread_of_a_rival_is_pinned(here):
    (here / "threaded.py").write_text(THREADED)
    for record in in_turns({name: {"adapter": "threaded.py"} for name in "ab"}).records:
        assert list(record["effective"].values()) == [[record["turns"]["core"]]] * 2


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_a_rival_with_several_threads_is_moved_for_each_turn_but_never_bound(here):
    (here / "threaded.py").write_text(
        THREADED.replace("(numpy.Adapter):", "(numpy.Adapter):\n    threaded = ('run',)")
    )
    for record in in_turns({name: {"adapter": "threaded.py"} for name in "ab"}, threads=2).records:
        assert record["turns"]["core"] is None
        assert list(record["effective"].values()) == [sorted(os.sched_getaffinity(0))] * 2


def test_a_rival_that_fails_costs_only_its_own_row_and_waiting_is_not_charged():
    rivals = {fault: faulty(fault) for fault in ("none", "abort", "hang", "wrong")}
    statuses = {
        row["implementation"]: row["status"] for row in in_turns(rivals, timeout_s=4).rows()
    }
    assert statuses == {
        "none": "ok",
        "abort": "crashed",
        "hang": "timed_out",
        "wrong": "wrong_output",
    }


def test_rivals_that_do_not_fit_together_run_alone_and_say_so():
    measured = in_turns({name: faulty() for name in "abcdef"}, memory_limit_mib=100)
    assert all(row["status"] == "ok" and "no_turns" in row["flags"] for row in measured.rows())
    assert "memory_limit_mib" in measured.records[0]["turns"]["declined"]


def test_a_decoder_takes_turns_and_a_cold_start_never_does():
    settings = {"inference": {"models": "qwen3_float32"}, "cold_start": {"layouts": "2-file"}}
    measured = measure(
        only="onnxruntime,tract",
        run="inference,cold_start",
        interleave="turns",
        benchmarks=settings,
    )
    assert measured.failures() == []
    for record in measured.records:
        assert ("turns" in record) == (record["benchmark"] == "inference")
        if "turns" in record:
            assert record["turns"]["core"] in os.sched_getaffinity(0)
            assert all(len(record["metrics"][m]["turns"]) >= 3 for m in ("latency", "prefill_rate"))


def test_a_round_s_ratio_is_taken_turn_by_turn():
    run = Run()
    turns = {"base": [10, 10, 20, 20, 20], "new": [11, 11, 11, 22, 22]}  # the machine slowed down
    for name, median in (("base", 20), ("new", 11)):
        for record in run.add(name, latency=[median] * 6):
            record["turns"] = {"contest": str(record["round"] + 1)}
            record["metrics"]["latency"]["turns"] = turns[name]
    assert (run.row("new")["ratio"], run.row("new")["verdict"]) == (pytest.approx(1.1), "worse")


@pytest.mark.parametrize(("call_us", "turns"), [(5, 40), (500, 20), (4000, 10), (30_000, 5)])
def test_a_shorter_call_takes_more_turns(call_us, turns):
    assert Loop(mock.Mock(), {}, {"measure_s": 0.04}).turns_for([1000 * call_us]) == turns


@pytest.mark.parametrize(
    ("call_ms", "is_threaded", "calls"),
    [(20, False, 2), (30, False, 1), (30, True, 2), (120, True, 1)],
)
def test_a_turn_of_a_long_call_has_no_call_to_warm_up_again(call_ms, is_threaded, calls):
    session, clock = mock.Mock(), itertools.count(0, call_ms * 10**6).__next__
    loop = Loop(session, {}, {"measure_s": 0.1, "measure_calls": 1000}, clock)
    assert len(loop.turn(1, 0.1, loop.is_slow([call_ms * 10**6], is_threaded))) == 1
    assert session.run.call_count == calls


MEETING = """
import os, time
from onnxbench.adapters import numpy

class Adapter(numpy.Adapter):
    def __init__(self, options):
        super().__init__(options)
        os.makedirs(f"met/{os.getpid()}")
        while len(os.listdir("met")) % 2:
            time.sleep(0.01)

    def open(self, path, request):
        os.mkdir("opening")  # it raises if the other one is here too
        time.sleep(0.05)
        os.rmdir("opening")
        return super().open(path, request)
"""


def test_the_rivals_of_a_kernel_import_together_and_open_one_at_a_time(here):
    (here / "meeting.py").write_text(MEETING)
    measured = in_turns({name: {"adapter": "meeting.py"} for name in "ab"}, timeout_s=10)
    assert [record["status"] for record in measured.records] == ["ok", "ok"]

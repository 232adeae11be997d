"""Known ways to get a wrong number. Virtual time shows what each metric includes."""

import os
import sys

import numpy as np
import pytest

from onnxbench.measure import host, page_cache, process
from onnxbench.measure.outcome import JobError
from onnxbench.worker.loop import Loop
from support.direct import measure
from support.project import ROOT, faulty, kernels
from support.virtual_time import HOURS

pytestmark = pytest.mark.usefixtures("here")


def virtual(benchmark, repeats=0, **options):
    adapter = {"adapter": str(ROOT / "tests" / "support" / "virtual_time.py"), "options": options}
    settings = {"models": "gemm_chain"} | (
        {} if benchmark == "session_init" else {"layouts": "2-file"}
    )
    return measure(
        implementations={"v": adapter},
        only="v",
        run=benchmark,
        repeats=repeats,
        benchmarks={benchmark: settings},
    )


def steps(measured):
    """The steps that each timed metric includes."""
    timed = {row["metric"]: round(row["median"] / 3.6e6) for row in measured.rows(unit="ms")}
    return {
        metric: {s for s, hours in HOURS.items() if total & hours}
        for metric, total in timed.items()
    }


def test_a_cold_start_leaves_out_teardown_and_checks():
    measured = virtual("cold_start")
    assert steps(measured) == {
        "import": {"import"},
        "first_load": {"load"},
        "end_to_end": {"import", "load"},
        "first_result": {"import", "load", "touch"},
    }
    assert measured.row(metric="peak_rss")["median"] < 400  # the check holds 512 MiB


def test_loads_and_saves_are_first_ones_and_repeats_stand_apart():
    assert steps(virtual("load_save", repeats=2)) == {
        "load": {"load"},
        "load_touched": {"load", "touch"},
        "load_warm": {"reload", "touch"},
        "save": {"save"},
        "save_synced": {"save", "fsync"},
        "save_warm": {"save"},
    }


def test_a_lazy_constructor_is_charged_its_first_run():
    measured = virtual("session_init", repeats=1)
    assert steps(measured) == {
        "init": {"load"},
        "first_run": {"first run"},
        "first_result": {"load", "first run"},
        "init_warm": {"reload"},
        "first_result_warm": {"reload", "first run"},
    }
    imported = set(measured.records[0]["effective"]["imported_first"])
    assert not imported & {
        "json",
        "typing",
        "dataclasses",
        "re",
        "numpy",
        "onnx",
        "onnxruntime",
        "tract",
    }


@pytest.mark.parametrize("save", ["weightless", "doubled"])
def test_what_a_save_wrote_is_read_back(save):
    measured = virtual("load_save", save=save)
    assert measured.row(metric="save")["status"] == "wrong_output"
    assert measured.row(metric="load")["status"] == "ok"


def test_loaded_weights_are_compared():
    assert {row["status"] for row in virtual("cold_start", weights="changed").rows()} == {
        "wrong_output"
    }


def test_a_worker_does_not_inherit_its_parent_s_peak():
    ballast = np.ones(2**26)
    assert measure(run="empty").row(metric="peak_rss")["median"] < 50 < ballast.nbytes / 2**20


@pytest.mark.parametrize("fault", ["wrong", "nan"])
def test_one_wrong_value_voids_the_figure(fault):
    row = measure(**kernels("f", sizes=[200_000], implementations={"f": faulty(fault)})).row()
    assert (row["status"], row["median"]) == ("wrong_output", None)


def test_a_built_in_workload_must_give_finite_outputs():
    models = {"gemm_chain": {"ranges": {"X": [1e300, 1e301]}}}
    with pytest.raises(JobError, match="NaN or infinity"), np.errstate(all="ignore"):
        measure(only="onnxruntime", run="inference", models=models)


def test_init_stands_unchecked_when_the_first_run_is_declined():
    settings = {"session_init": {"models": "gemm_chain"}}
    measured = measure(
        implementations={"f": faulty("decline")}, only="f", run="session_init", benchmarks=settings
    )
    assert "unchecked" in measured.row(metric="init", status="ok")["flags"]
    assert "no such kernel" in measured.row(metric="first_run", status="unsupported")["reason"]


def test_a_worker_gets_the_case_s_threads_and_no_telemetry(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.delenv("OPENVINO_TELEMETRY_OPTOUT")
    (record,) = measure(**kernels("f", implementations={"f": faulty()})).records
    assert set(record["effective"]["environment"].values()) == {"1"}


def test_a_process_that_compiled_bytecode_is_discarded(here):
    (here / "fresh_module.py").write_text("VALUE = 1\n")
    (here / "mine.py").write_text(
        "from onnxbench.adapters import onnx\n"
        "class Adapter(onnx.Adapter):\n"
        "    def __init__(self, options):\n"
        "        import fresh_module\n"
        "        super().__init__(options)\n"
    )
    settings = {"cold_start": {"layouts": "2-file"}}
    (record,) = measure(
        implementations={"m": {"adapter": "mine.py"}},
        only="m",
        run="cold_start",
        benchmarks=settings,
    ).records
    assert (record["discarded_processes"], record["bytecode"]) == (1, "cached")


@pytest.mark.skipif(sys.platform != "linux", reason="eviction needs Linux")
def test_eviction_is_verified(here):
    if host.file_system(".") == "tmpfs":
        pytest.skip("a file in memory cannot be evicted")
    (here / "data").write_bytes(os.urandom(2**22))
    page_cache.warm(["data"])
    assert page_cache.resident_share(["data"]) == 1
    assert page_cache.evict(["data"])["took"]
    measured = measure(
        only="onnx",
        run="cold_start",
        cache="warm,evicted",
        benchmarks={"cold_start": {"layouts": "2-file"}},
    )
    assert {r["variant"]: r["cache"].get("took") for r in measured.records} == {
        "2-file": None,
        "2-file+evicted": True,
    }


@pytest.mark.skipif(sys.platform != "linux", reason="this is about glibc")
def test_steady_calls_do_not_pay_for_fresh_pages(here):
    (here / "mine.py").write_text(
        "import resource, types\n"
        "from onnxbench.adapters import numpy\n"
        "class Adapter(numpy.Adapter):\n"
        "    def open(self, path, request):\n"
        "        plain, faults = super().open(path, request), []\n"
        "        def run(feeds):\n"
        "            faults.append(resource.getrusage(0).ru_minflt)\n"
        "            held = [feeds['X'].copy() for _ in range(4)]\n"
        "            return plain.run(feeds)\n"
        "        settings = lambda feeds: {'faults': faults[-2] - faults[-3]}\n"
        "        return types.SimpleNamespace(run=run, settings=settings)\n"
    )
    config = kernels("m", sizes=[2**17], implementations={"m": {"adapter": "mine.py"}})
    assert measure(**config).records[0]["effective"]["faults"] < 20


class Ticking:
    """A session and its clock."""

    def __init__(self, call_ns):
        self.now, self.call_ns = 0, call_ns

    def run(self, feeds):
        self.now += self.call_ns


def loop(session, **limits):
    usual = {"warmup_calls": 10, "warmup_s": 1, "measure_calls": 10**6, "measure_s": 0.1}
    return Loop(session, {}, {**usual, **limits}, clock=lambda: session.now)


def test_the_loop_stops_at_a_count_or_a_time_but_not_before_five_calls():
    assert len(loop(Ticking(10**6)).warm_up()) == 10
    assert len(loop(Ticking(10**6), warmup_s=0.003).warm_up()) == 3
    assert len(loop(Ticking(10**6)).measure(1)) == 100
    assert len(loop(Ticking(10**6), measure_calls=7).measure(1)) == 7
    assert len(loop(Ticking(10**9)).measure(1)) == 5


def test_short_calls_are_batched_and_a_reset_is_not_timed():
    session = Ticking(1000)
    assert loop(session).batch_for([1000]) == 200
    session.reset = lambda: setattr(session, "now", session.now + 10**9)
    assert loop(session).batch_for([1000]) == 1
    assert set(loop(session, measure_calls=5).measure(1)) == {1000}


PROMPT_ONLY_ADAPTER = """
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        session = super().open(path, request)
        plain = session.run
        def run(feeds):
            if feeds["input_ids"].shape[1] == 1:
                raise RuntimeError("prompts only")
            return [y * {factor} for y in plain(feeds)]
        session.run = run
        return session
"""


@pytest.mark.parametrize(("factor", "status"), [(1, "ok"), (2, "wrong_output")])
def test_a_prefill_is_checked_though_decoding_is_declined(here, factor, status):
    (here / "mine.py").write_text(PROMPT_ONLY_ADAPTER.format(factor=factor))
    measured = measure(
        implementations={"m": {"adapter": "mine.py"}},
        only="m",
        run="inference",
        benchmarks={"inference": {"models": "qwen3_float32"}},
    )
    assert "unchecked" not in measured.row(metric="prefill_rate", status=status)["flags"]
    assert "prompts only" in measured.row(metric="decode_rate", status="unsupported")["reason"]


def test_each_worker_gets_another_heap_layout(here, monkeypatch):
    sizes, order = [], process.WorkerProcess.order

    def noting(worker, content):
        sizes.append(len(content))
        order(worker, content)

    monkeypatch.setattr(process.WorkerProcess, "order", noting)
    assert len(measure(run="empty", samples=12).records) == len(sizes) == 12
    assert max(sizes) - min(sizes) > 1000

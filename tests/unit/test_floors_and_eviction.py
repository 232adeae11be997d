"""A floor does no more than its metric asks, and an `evicted` figure is of a cold read."""

import mmap
import sys

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node

from onnxbench.analysis.gate import State
from onnxbench.measure import page_cache
from onnxbench.runs import migration
from onnxbench.workloads import models
from support import awkward_models as make
from support.awkward_models import value, weight
from support.direct import SMALL, measure, missing, plan
from support.fabricate import Run, around

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.skipif(sys.platform != "linux", reason="the page cache is read as Linux shows it"),
]
MIB = 2**20


def write_lookup(path, external):
    """48 MiB of which a run reads one row, and 16 MiB that it multiplies by."""
    nodes = [
        node("Gather", ["table", "ids"], ["row"]),
        node("Transpose", ["w"], ["turned"]),
        node("MatMul", ["row", "turned"], ["y"]),
        node("MatMul", ["row", "unused"], ["nowhere"]),
    ]
    weights = [weight("table", 12288, 1024), weight("w", 4096, 1024), weight("unused", 1024, 8)]
    ids = value("ids", [1], onnx.TensorProto.INT64)
    net = make.model(nodes, [ids], [value("y", [1, 4096])], weights)
    onnx.save(net, path, save_as_external_data=external, location="weights")
    return net


@pytest.mark.parametrize("external", [False, True])
def test_a_run_is_sure_to_read_only_the_weights_of_its_products(external):
    write_lookup("m.onnx", external)
    facts, file = models.describe("m.onnx"), "weights" if external else ""
    ((start, stop),) = facts["multiplied_ranges"][file]
    found = np.fromfile(file or "m.onnx", "float32", (stop - start) // 4, offset=start)
    stored = onnx.load("m.onnx").graph.initializer[1]
    assert np.array_equal(found, onnx.numpy_helper.to_array(stored).ravel())
    assert sum(b - a for a, b in facts["weight_ranges"][file]) // MIB == 64


def test_a_floor_maps_what_its_metric_asks_for_and_copies_nothing():
    write_lookup("m.onnx", external=True)
    measured = measure(
        models={"m": {"path": "m.onnx"}},
        only="floor",
        run="cold_start,session_init,load_save",
        benchmarks={"load_save": {"layouts": "2-file", "threads": [1, 2]}},
    )
    assert measured.failures() == []
    mapped_mib = {}
    for record in measured.records:
        memory = record["memory"].get("first_result") or record["memory"]["load"]
        assert memory["anonymous_bytes"] < 32 * MIB
        mapped_mib[record["benchmark"], record["threads"]] = memory["file_backed_bytes"] / MIB
    assert all(16 < mapped_mib[name, 1] < 48 for name in ("cold_start", "session_init"))
    assert all(mapped_mib["load_save", threads] > 64 for threads in (1, 2))
    (cold,) = (record for record in measured.records if record["benchmark"] == "cold_start")
    assert cold["memory"]["load"]["file_backed_bytes"] < 16 * MIB


def test_a_model_that_stays_in_memory_gets_no_figure_until_it_can_be_evicted():
    onnx.save(make.mlp(), "m.onnx")
    raw = {
        "models": {"m": {"path": "m.onnx"}},
        "only": "onnxruntime,floor",
        "run": "session_init",
        "cache": "warm,evicted",
    }
    with open("m.onnx", "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as held:
        held.read()  # the kernel keeps the pages that a process has mapped
        measured = measure(**raw)
    assert {row["status"] for row in measured.rows(variant="")} == {"ok"}
    rows = measured.rows(variant="evicted")
    assert {(row["status"], row["median"], row["ratio"]) for row in rows} == {
        ("unavailable", None, None)
    }
    assert all("set `cache: warm`" in row["reason"] for row in rows)
    assert len(missing(plan({**SMALL, **raw})[1])) == 2
    if page_cache.evict(["m.onnx"])["took"]:
        assert measure(**raw).failures() == []


def test_a_file_system_with_a_cache_of_its_own_is_never_taken_for_cold(here, monkeypatch):
    (here / "data").write_bytes(bytes(MIB))
    monkeypatch.setattr("onnxbench.measure.host.file_system", lambda path: "zfs")
    assert page_cache.evict(["data"])["took"] is False


def test_repeats_are_never_labelled_evicted():
    raw = {**SMALL, "run": "session_init,load_save", "only": "floor", "cache": "warm,evicted"}
    for comparison in plan({**raw, "repeats": 2})[1].comparisons:
        metrics = {name for case in comparison.cases for name in case.spec["metrics"]}
        has_repeats = bool(metrics & {"init_warm", "save_warm"})
        assert has_repeats == (comparison.point.cache == "warm")


def test_one_stored_sample_that_stayed_in_memory_voids_its_row_but_fails_no_gate():
    run = Run("load_save")
    run.add("base", role="loader", load=around(100))
    run.add("new", role="loader", load=around(10))[3]["cache"] = {"took": False}
    run.records = {path: migration.record(record) for path, record in run.records.items()}
    run.manifest["gate"] = {"candidates": ["new"], "tests": 1}
    row = run.row("new", "load")
    assert (row["status"], row["median"]) == ("unavailable", None)
    assert [test.state for test in run.typed().gate.tests] == [State.BLIND]

"""Titles, ratios in words, and the values that are printed beside a ratio."""

import pytest

from onnxbench import catalogue
from onnxbench.analysis import wording
from onnxbench.analysis.intervals import Ratio
from onnxbench.runs import benchmark_titles, model_titles
from support.fabricate import Run, around

HUB = "hf://sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    ("result", "unit", "said"),
    [
        (Ratio(1.3, 1.27, 1.33, "worse"), "ms", "1.30x slower (1.27x to 1.33x)"),
        (Ratio(0.5, 0.4, 0.8, "better"), "ms", "2.0x faster (1.25x to 2.5x)"),
        (Ratio(0.5, 0.4, 0.8, "worse"), "tokens/s", "2.0x slower (1.25x to 2.5x)"),
        (Ratio(1.06, 1.03, 1.12, "worse"), "MiB", "6.0% higher (3.0% to 12.0%)"),
        (Ratio(1, 0.98, 1.03, "equivalent"), "ms", "about the same (2.0% faster to 3.0% slower)"),
        (
            Ratio(1.01, 0.8, 1.2, "inconclusive"),
            "ms",
            "no clear difference (1.25x faster to 1.20x slower)",
        ),
        (
            Ratio(1.4, 0.98, 2, "inconclusive"),
            "ms",
            "no clear difference (1.02x faster to 2.0x slower)",
        ),
        (Ratio(1.4, 1.01, 2, "inconclusive"), "ms", "perhaps 1.40x slower (1.01x to 2.0x)"),
        (Ratio(1.142, 1.141, 1.143, "worse"), "MiB", "1.142x higher (1.141x to 1.143x)"),
        (Ratio(24, None, None, None), "ms", "looks 24x slower (too few samples)"),
        (Ratio(1.001, None, None, None), "ms", "looks the same (too few samples)"),
        (Ratio(3, 2, 4, None), "ms", "3.0x slower (2.0x to 4.0x), not judged"),
    ],
)
def test_a_ratio_is_worded_with_its_interval(result, unit, said):
    assert wording.change(result, unit) == said


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ({"model": f"{HUB}/onnx/model.onnx"}, ["all-MiniLM-L6-v2"]),
        ({"model_O2": f"{HUB}@main/onnx/model_O2.onnx"}, ["all-MiniLM-L6-v2/model_O2"]),
        ({"model": "~/hub/models--a--b-c/snapshots/12/model.onnx"}, ["b-c"]),
        ({"mine": f"{HUB}/onnx/model.onnx"}, ["mine"]),
        ({"gemm_chain": "~/gemm_chain.onnx"}, ["gemm_chain"]),
        ({"a/n/model": "hf://a/n/model.onnx", "b/n/model": "hf://b/n/model.onnx"}, None),
    ],
)
def test_a_hub_model_is_called_by_its_repository(paths, expected):
    found = model_titles.of({name: {"path": path} for name, path in paths.items()})
    assert list(found.values()) == (expected or list(paths))


def test_a_title_leaves_the_workload_column_alone():
    run = Run(workload="model")
    run.manifest["models"] = {"model": {"path": f"{HUB}/onnx/model.onnx"}}
    run.add("base", latency=around(1))
    (row,) = run.typed().rows
    assert (row.subject.title, run.row("base")["workload"]) == ("all-MiniLM-L6-v2", "model")


def test_the_value_beside_a_ratio_agrees_with_it():
    run = Run()
    run.add("base", latency=[1, 2, 3, 4, 5, 6, 7])
    run.add("new", latency=[1.2, 2.4, 3.6, 3.0, 3.5, 7.2, 8.4])
    run.add("plain", latency=[2, 4, 6, 8.02, 10, 12, 14])
    base, new, plain = run.typed().rows
    assert (new.median < base.median, new.ratio > 1) == (True, True)
    assert new.figure == pytest.approx(base.figure * new.ratio)
    assert plain.figure == plain.median


def test_every_built_in_metric_has_a_title():
    for name, kind in catalogue.built_in().items():
        assert set(kind.definition.metrics) <= set(benchmark_titles.built_in()[name].metrics)

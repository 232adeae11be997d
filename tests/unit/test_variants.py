"""Variants of a model as rivals, and the sweeps of `inference`."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxbench.errors import Refused
from onnxbench.store import layout
from onnxbench.worker import values
from support import misleading_models as make
from support.direct import SMALL, measure, plan

pytestmark = pytest.mark.usefixtures("here")
ONLY = {"only": "onnxruntime", "run": "inference", "interleave": "rounds"}
ONLY["benchmarks"] = {"inference": {"confirm": False}}


def scaled(name, factor, declared="float[batch, 6] x", spare=0):
    """A model whose scores are its input times `factor`. `spare` weights only take up room."""
    net = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
    main ({declared}) => (float[?, ?] scores) <float factor = {{{factor}}}> {{
        wide = Cast<to = 1>(x)
        scores = Mul(wide, factor) }}""")
    net.graph.initializer.append(make.weight("spare", spare))
    onnx.save(net, f"{name}.onnx")
    return {name: f"{name}.onnx"}


def test_variants_get_the_first_model_s_inputs_and_are_held_against_its_outputs():
    np.savez("real.npz", x=make.drawn("x", 5, 6))
    models = scaled("net", 1.0, spare=999) | scaled("half", 1.1, "float16[n, 6] x")
    models |= scaled("negated", -1.0, spare=999)
    measured = measure(models=models, variants=True, inputs="real.npz", **ONLY)
    rows = {row["workload"]: row for row in measured.summary["tables"]["choices"]["rows"]}
    errors = [(r["relative_l2"], r["cosine"], r["top1_agreement"]) for r in rows.values()]
    np.testing.assert_allclose(errors, [(0, 1, 1), (0.1, 1, 1), (2, -1, 0)], atol=1e-3)
    first = rows["net"]["latency_ms"]
    assert all(row["ratio"] == pytest.approx(row["latency_ms"] / first) for row in rows.values())
    (stored,) = Path().glob(f"{layout.REFERENCES}/half-*/inputs.json")
    fed = values.load(str(stored.with_suffix("")))["feeds"]["x"]
    np.testing.assert_equal(fed, make.drawn("x", 5, 6).astype(np.float16))
    assert not any("only a hint" in said for said in measured.summary["decisions"])
    assert len(measured.figure("inference-choices").subfigs[1].axes[0].lines) == 3


def test_a_choice_is_dominated_only_if_it_loses_on_every_count():
    models = scaled("net", 1.0, spare=999) | scaled("small", 1.1) | scaled("bad", 1.2, spare=999)
    measured = measure(models=models, variants=True, **ONLY)
    assert "only a hint" in measured.summary["decisions"][-1]
    for record in measured.records:
        record["metrics"]["latency"]["value"] = {"net": 1, "small": 2, "bad": 4}[record["workload"]]
        record["metrics"]["peak_rss"]["value"] = 50
    rows = type(measured)(measured.source).summary["tables"]["choices"]["rows"]
    assert [row["dominated"] for row in rows] == [False, False, True]


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        ("float[batch, 7] x", r"its 'x' has shape \['batch', 7\], not \[1, 6\]"),
        ("int32[batch, 6] x", "its 'x' is int32, not float32"),
        ("float[batch, 6] x, float y", "it also needs the input 'y'"),
    ],
)
def test_other_inputs_are_refused_with_the_difference(declared, said):
    models = scaled("net", 1.0) | scaled("other", 1.0, declared)
    with pytest.raises(Refused, match=f"other is not a variant of net: {said}"):
        plan({**SMALL, **ONLY, "models": models, "variants": True})


def test_without_the_flag_there_is_a_hint():
    measured = measure(models=scaled("net", 1.0) | scaled("net_int8", 1.0), **ONLY)
    (said,) = measured.summary["decisions"]
    assert "--variants" in said
    assert measured.summary["tables"] == {}


def test_a_sweep_of_the_batch_gives_items_per_second():
    measured = measure(models=scaled("net", 1.0), dims={"batch": "1,4"}, **ONLY)
    for batch in (1, 4):
        rate, ms = (measured.row(size=f"batch={batch}", metric=m) for m in ("item_rate", "latency"))
        assert rate["median"] == pytest.approx(batch * 1000 / ms["median"])
    assert measured.figure("inference-batch").subfigs[1].axes[0].lines[0].get_xdata()[1] == 4


def test_a_sweep_of_depths_fills_each_cache_and_is_drawn():
    onnx.save(make.growing_decoder(8, "ids", "past_{}", "present_{}", "n"), "m.onnx")
    measured = measure(models={"m": "m.onnx"}, context_tokens="0,40", **ONLY)
    depths = {record["size"]: record["inputs"]["context_tokens"] for record in measured.records}
    assert depths == {"context_tokens=0": 0, "context_tokens=40": 40}
    line = measured.figure("inference-depth").subfigs[1].axes[0].lines[0]
    assert list(line.get_ydata()) == [row["median"] for row in measured.rows(metric="decode_rate")]


def test_a_depth_needs_a_decoder():
    with pytest.raises(Refused, match="is for decoders"):
        plan({**SMALL, **ONLY, "models": scaled("net", 1.0), "context_tokens": 8})

"""How the outputs of a user's model are judged: the reference and the tolerance."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support import awkward_models as make
from support.awkward_models import node, value, weight
from support.direct import measure
from support.own_model import CHANGED_ADAPTER, beside_changed, beside_skewed, checked, infer

pytestmark = pytest.mark.usefixtures("here")


def test_the_reference_can_be_named():
    assert checked(make.mlp(), reference="tract")["reference"].startswith("tract")
    usual, skewed = beside_skewed(0.1, reference="skewed")
    assert (usual["status"], usual["median"], skewed["status"]) == ("wrong_output", None, "ok")


@pytest.mark.parametrize(
    ("skew", "entry", "status"),
    [
        (1e-5, {}, "ok"),
        (1e-5, {"tolerance": {"rtol": 0, "atol": 0}}, "wrong_output"),
        (0.1, {}, "wrong_output"),
        (0.1, {"tolerance": {"atol": 0.2}}, "ok"),
    ],
)
def test_the_tolerance_can_be_set(skew, entry, status):
    net = make.model([node("Neg", ["x"], ["y"])], [value("x", [64])], [value("y", [64])])
    onnx.save(net, "m.onnx")
    assert [row["status"] for row in beside_skewed(skew, **entry)] == ["ok", status]


def test_quantized_weights_alone_make_a_model_quantized():
    nodes = [node("DequantizeLinear", ["q", "step"], ["w"]), node("MatMul", ["x", "w"], ["y"])]
    whole = np.random.default_rng(0).integers(-7, 8, (128, 64), np.int8)
    weights = [onnx.numpy_helper.from_array(whole, "q"), weight("step", 64)]
    net = make.model(nodes, [value("x", [4, 128])], [value("y", [4, 64])], weights)
    assert "relative_l2" in checked(net)["tolerance"]


QUANTIZED_DECODER = """
<ir_version: 10, opset_import: ["": 18]>
main (int64[1, new] input_ids, float[1, past, 2] past_key)
    => (float[1, new, 2] logits, float[1, ?, 2] present_key)
    <float[2, 2] table = {{0.01, 0.02, 0.03, 0.04}}, float step = {{0.01}},
     float gain = {{{gain}}}> {{
    coarse = QuantizeLinear(table, step)
    rows = DequantizeLinear(coarse, step)
    keys = Gather(rows, input_ids)
    present_key = Concat<axis = 1>(past_key, keys)
    logits = Mul(keys, gain)
}}
"""


@pytest.mark.parametrize(("gain", "status"), [(1000.0, "ok"), (1.0, "wrong_output")])
def test_a_quantized_decoder_is_convicted_by_its_logits_not_its_cache(gain, status):
    onnx.save(onnx.parser.parse_model(QUANTIZED_DECODER.format(gain=gain)), "m.onnx")
    _, skewed = beside_skewed(0.1)
    assert (skewed["status"], "unchecked" in skewed["flags"]) == (status, status == "ok")


@pytest.mark.parametrize(
    ("gain", "skew", "entry", "status", "unchecked"),
    [
        (1, 0.005, {}, "wrong_output", False),
        (4e3, 0.005, {}, "ok", False),
        (4e3, 0.005, {"tolerance": {"rtol": 0.001}}, "wrong_output", False),
        (4e3, 0.1, {}, "wrong_output", False),
        (1e7, 0.1, {}, "ok", True),
        (1e7, 0.1, {"tolerance": {"rtol": 0.01}}, "wrong_output", False),
    ],
)
def test_the_check_allows_for_magnified_rounding(here, gain, skew, entry, status, unchecked):
    nodes = [node("Mul", ["x", "gain"], ["phase"]), node("Sin", ["phase"], ["y"])]
    weights = [helper.make_tensor("gain", TensorProto.FLOAT, [], [gain])]
    make.write(here / "m.onnx", make.model(nodes, [value("x", [64])], [value("y", [64])], weights))
    same, skewed = beside_skewed(skew, **entry)
    assert (same["status"], "unchecked" in same["flags"]) == ("ok", False)
    assert (skewed["status"], "unchecked" in skewed["flags"]) == (status, unchecked)


HALVES = """<ir_version: 10, opset_import: ["": 18]>
main (bfloat16[64] x) => (bfloat16[64] y) {
    wide = Cast<to = 1>(x)
    root = Sqrt(wide)
    y = Cast<to = 16>(root)
}"""


@pytest.mark.parametrize(
    ("change", "status"), [("run(feeds)", "ok"), ("[run(feeds)[0] + 128]", "wrong_output")]
)
def test_bfloat16_is_compared_by_value_and_not_by_its_bits(change, status):
    onnx.save(onnx.parser.parse_model(HALVES), "m.onnx")
    rows = beside_changed(change)
    assert [(row["status"], "unchecked" in row["flags"]) for row in rows[:1]] == [("ok", False)]
    assert rows[1]["status"] == status


def test_a_mask_of_ones_that_hides_everything_is_inverted():
    net = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]>
    main (float[2, 9] x, bool[2, 9] padding) => (float[2, 9] y) <float never = {-inf}> {
        scores = Where(padding, never, x)
        y = Softmax(scores)
    }""")
    assert checked(net)["inverted_masks"] == ["padding"]


def test_integers_are_not_set_to_one_unannounced():
    ints = [value(name, [64], TensorProto.INT64) for name in "aby"]
    nodes = [node("Abs", ["b"], ["divisor"]), node("Div", ["a", "divisor"], ["y"])]
    net = make.model(nodes, ints[:2], ints[2:])
    assert checked(net)["guessed_values"] == {"a": "1", "b": "1"}


def test_the_digest_follows_the_values():
    usual, other = (
        infer(make.mlp(), **entry).records[0]["inputs"] for entry in ({}, {"ranges": {"x": [1, 2]}})
    )
    assert usual["shapes"] == other["shapes"]
    assert usual["digest"] != other["digest"]


FRAIL = """
import os, signal
from onnxbench.adapters import onnxruntime

class Adapter(onnxruntime.Adapter):
    def open(self, path, request):
        if os.path.exists({marker!r}):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().open(path, request)
"""


def with_own_reference():
    return measure(
        models={"m": {"path": "m.onnx", "reference": "own"}},
        implementations={"own": {"adapter": "own.py"}},
        only="onnxruntime",
        run="inference",
    ).row(metric="latency")


def test_a_reference_that_was_killed_is_tried_again(here):
    onnx.save(make.mlp(), "m.onnx")
    marker = make.write(here / "short_of_memory", b"")
    (here / "own.py").write_text(FRAIL.format(marker=str(marker)))
    assert "unchecked" in with_own_reference()["flags"]
    marker.unlink()
    assert "unchecked" not in with_own_reference()["flags"]


def test_a_mended_reference_is_run_again(here):
    onnx.save(make.mlp(), "m.onnx")
    for change, status in (("[run(feeds)[0] + 1]", "wrong_output"), ("run(feeds)", "ok")):
        (here / "own.py").write_text(CHANGED_ADAPTER.format(change=change))
        assert with_own_reference()["status"] == status

"""What an operator case is fed, where the values decide the work or must point somewhere."""

import json

import numpy as np
import onnx
import pytest

from onnxbench.benchmarks.kernels import selection
from support import misleading_answers
from support.operator_case import Prepared, written
from support.own_model import fed_to


@pytest.fixture
def fed(tmp_path):
    """Return a case's fed inputs by position, once onnxruntime agrees with the reference."""

    def prepare(op, *inputs, **more):
        (case,) = written(op=op, inputs=inputs, **more)
        prepared = Prepared(case, tmp_path)
        prepared.check(prepared.by_onnxruntime())
        return [prepared.feeds.get(name) for name in case.node.input_names()]

    return prepare


def entries(build, folder):
    """The cases of one of `misleading_answers`, by name."""
    build(folder)
    config = json.loads((folder / "config.yaml").read_text())
    return {entry.pop("name"): entry for entry in config["benchmarks"]["kernels"]["cases"]}


def of_type(dtype, *shape):
    return {"shape": shape, "dtype": dtype}


def test_a_gru_runs_over_all_frames(fed, tmp_path):
    entry = entries(misleading_answers.recurrent_lengths, tmp_path)["drawn"]
    assert fed(entry.pop("op"), *entry.pop("inputs"), **entry)[4].tolist() == [200] * 4


HIDDEN = {"attributes": {"hidden_size": 4}}
HEADS = {"attributes": {"num_heads": 2}}
GROUPED = {"attributes": {"num_heads": 4, "kv_num_heads": 2}, "outputs": 3}
STEP = [[1, 1, 64], [1, 1, 32], [1, 1, 32], [1, 2, 99, 16], [1, 2, 99, 16]]
PROMPT = [[3, 20, 64], [3, 20, 32], [3, 20, 32], None, None]
QKV = [[3, 5, 16], [3, 30, 16], [3, 30, 16], None]
SPLIT = [[3, 2, 5, 8], [3, 2, 30, 8], [3, 2, 30, 8]]
PAST = [None, [3, 2, 10, 8], [3, 2, 10, 8]]
PROJECTED = [[3, 30, 16], [16, 48], [48]]
CONTRIB = {"domain": "com.microsoft", **HEADS}
# Name -> the operator, its inputs, the entry's other keys, and what some inputs must hold.
LENGTHS = {
    "LSTM": ("LSTM", [[7, 40, 3], [1, 16, 3], [1, 16, 4], None, [40]], HIDDEN, {4: 7}),
    "RNN": ("RNN", [[30, 1, 3], [1, 4, 3], [1, 4, 4], None, [1]], HIDDEN, {4: 30}),
    "reversed": ("ReverseSequence", [[30, 4, 2], [4]], {}, {1: 30}),
    "reversed by row": (
        "ReverseSequence",
        [[30, 4], [30]],
        {"attributes": {"time_axis": 1, "batch_axis": 0}},
        {1: 4},
    ),
    "a step": ("GroupQueryAttention", [*STEP, [1], []], GROUPED, {5: 99, 6: 100}),
    "a prompt": ("GroupQueryAttention", [*PROMPT, [3], [1]], GROUPED, {5: 19, 6: 20}),
    "a set total": ("GroupQueryAttention", [*STEP, [1], {"values": 50}], GROUPED, {5: 49}),
    "a set position": (
        "GroupQueryAttention",
        [*STEP, {"shape": [1], "range": [49, 49]}, []],
        GROUPED,
        {6: 50},
    ),
    "key lengths": ("MultiHeadAttention", [*QKV, [3]], HEADS, {4: 30}),
    "cached keys": ("MultiHeadAttention", [*QKV, [3], *PAST], HEADS | {"outputs": 3}, {4: 40}),
    "a key mask": ("MultiHeadAttention", [*QKV, [3, 30]], HEADS, {4: 1}),
    "a mask index": ("Attention", [*PROJECTED, [3]], CONTRIB, {3: 30}),
    "a raw mask": ("Attention", [*PROJECTED, [3, 30, 30]], CONTRIB, {3: 1}),
    "a bool mask": ("Attention", [*SPLIT, of_type("bool", 5, 30)], {}, {3: True}),
    "unpadded keys": ("Attention", [*SPLIT, None, None, None, [3]], {}, {6: 30}),
    "no training": ("Dropout", [[64], [], []], {}, {2: False}),
}


@pytest.mark.parametrize("name", LENGTHS)
def test_a_length_or_a_mask_covers_the_whole_axis(fed, name):
    op, inputs, more, meant = LENGTHS[name]
    arrays = fed(op, *inputs, **more)
    assert {place: np.unique(arrays[place]).item() for place in meant} == meant


BOXES = [[1, 200, 4], [1, 2, 200]]
UNKNOWN = [
    ("NonMaxSuppression", [*BOXES, [1]], {}, "'max_output_boxes_per_class'.*values"),
    ("NonMaxSuppression", [*BOXES, {"values": [9]}, [1]], {}, "'iou_threshold'.*values"),
    ("TopK", [[4, 100], [1]], {}, "'K'.*values"),
    ("NonZero", [[100, 100]], {}, "'X'.*density"),
    ("NonZero", [of_type("bool", 100, 100)], {}, "'X'.*density"),
    ("Compress", [[100], [100]], {}, "'condition'.*density"),
    ("Unique", [of_type("int64", 100)], {}, "'X'.*range"),
    ("Resize", [[1, 1, 8, 8], None, [4]], {}, "'scales'"),
    ("Range", [[], [], []], {}, "'start'"),
    ("OneHot", [[8], [], [2]], {}, "'depth'"),
    ("CumSum", [[8, 8], []], {}, "'axis'"),
    ("Trilu", [[8, 8], []], {}, "'k'"),
    ("Attention", [*PROJECTED, [6]], CONTRIB, "'mask_index'"),
    ("CropAndResize", [[1, 1, 8, 8], [3, 4], [3], [2]], {}, "'crop_size'"),
    ("MaxUnpool", [[1, 1, 4], [1, 1, 4]], {"attributes": {"kernel_shape": [2]}}, "'I'"),
]


@pytest.mark.parametrize(("op", "inputs", "more", "words"), UNKNOWN, ids=[u[0] for u in UNKNOWN])
def test_a_value_that_cannot_be_known_is_asked_for(op, inputs, more, words):
    with pytest.raises(ValueError, match=f"input {words}"):
        written(op=op, inputs=inputs, **more)


def test_what_is_asked_for_is_enough(fed):
    rare = {"shape": [200, 200], "density": 0.01}
    for dtype in ("bool", "float32", "int64"):
        assert np.count_nonzero(fed("NonZero", rare | {"dtype": dtype})[0]) == pytest.approx(
            400, 0.2
        )
    assert fed("Compress", [1000], {"shape": [1000], "density": 1})[1].all()
    (keys,) = fed("Unique", {"shape": [1000], "dtype": "int64", "range": [5, 14]})
    assert set(keys) == set(range(5, 15))
    assert written(op="NonZero", inputs=[rare])[0].variant == "density=0.01"


@pytest.mark.parametrize(("bounds", "held"), [([1, 1], {1}), ([0, 0], {0}), ([0, 1], {0, 1})])
def test_a_range_holds_for_a_condition(fed, bounds, held):
    assert set(fed("Where", {"shape": [256], "range": bounds}, [256], [256])[0]) == held


def assert_spread_boxes(boxes, width, height):
    low, high = boxes[..., :2], boxes[..., 2:]
    assert (low >= 0).all() and (low <= high).all() and (high <= [width, height]).all()
    shares = (high - low).reshape(-1, 2).mean(axis=0) / [width, height]
    assert shares == pytest.approx([1 / 3, 1 / 3], abs=0.1)


def test_boxes_are_ordered_and_span_the_image(fed):
    image, halved = [3, 2, 16, 48], {"spatial_scale": 0.5}
    _, boxes, images = fed("RoiAlign", image, [60, 4], [60], attributes=halved)
    assert_spread_boxes(boxes, 96, 32)
    assert set(images) == {0, 1, 2}
    assert_spread_boxes(
        fed("RoiAlign", image, {"shape": [60, 4], "range": [0, 15]}, [60])[1], 15, 15
    )
    _, rois = fed("MaxRoiPool", image, [60, 5], attributes={"pooled_shape": [2, 2]})
    assert_spread_boxes(rois[:, 1:], 48, 16)
    assert set(rois[:, 0]) == {0, 1, 2}
    assert_spread_boxes(fed("CropAndResize", image, [60, 4], [60], {"values": [2, 2]})[1], 1, 1)
    boxes, scores, *_ = fed("NonMaxSuppression", *BOXES, {"values": [50]}, {"values": [0.5]})
    assert_spread_boxes(boxes, 1, 1)
    assert (scores.min(), scores.max()) == pytest.approx((0, 1), abs=0.05)


def test_a_grid_spans_the_image(fed):
    _, grid = fed("GridSample", [1, 2, 16, 16], [1, 16, 16, 2])
    assert (grid.min(), grid.max()) == pytest.approx((-1, 1), abs=0.05)


ACROSS = {"attributes": {"axis": 1}}
INDICES = [
    ("Gather", [[3, 20], [500]], ACROSS, 1, 20),
    ("GatherElements", [[20, 3], of_type("int32", 200, 3)], {}, 1, 20),
    ("ScatterElements", [[50, 20], [50, 10], [50, 10]], ACROSS, 1, 20),
    ("SoftmaxCrossEntropyLoss", [[500, 20], [500]], {}, 1, 20),
    ("OneHot", [[500], {"values": 20}, [2]], {}, 0, 20),
    ("RotaryEmbedding", [[1, 2, 20, 8], [64, 4], [64, 4], [1, 20]], {}, 3, 20),
]


@pytest.mark.parametrize(("op", "inputs", "more", "place", "count"), INDICES)
def test_indices_span_their_axis(fed, op, inputs, more, place, count):
    assert set(fed(op, *inputs, **more)[place].flat) == set(range(count))


def test_no_place_is_written_twice(fed):
    _, rows, _ = fed("ScatterElements", [50, 20], [50, 10], [50, 10], **ACROSS)
    assert {len(set(row)) for row in rows} == {10}
    _, places, _ = fed("ScatterND", [5, 40, 3], [150, 2], [150, 3])
    assert len(np.unique(places, axis=0)) == 150
    assert places.max(axis=0).tolist() == [4, 39]


def test_coordinates_span_each_axis_after_the_batch(fed):
    _, places = fed("GatherND", [2, 5, 40], [2, 100, 2], attributes={"batch_dims": 1})
    assert places.max(axis=(0, 1)).tolist() == [4, 39]


@pytest.mark.parametrize("op", ["Add", "Mul", "Div", "Mod", "Max", "BitwiseXor", "ArgMax"])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_are_no_coin_toss(op, dtype, tmp_path):
    prepared = Prepared(selection.of_name(op, [dtype])[0], tmp_path, 2000)
    prepared.check(prepared.by_onnxruntime())
    assert len(set(prepared.feeds["X"])) > 1000
    assert op not in ("Div", "Mod") or (prepared.feeds["X1"] > 0).all()


def test_integers_that_are_ranked_or_multiplied_vary_too(fed):
    assert len(set(fed("TopK", of_type("int64", 2000), {"values": [5]})[0])) > 1900
    assert len(np.unique(fed("MatMul", of_type("int64", 40, 40), [40, 40])[1])) > 900


@pytest.mark.parametrize("dtype", ["int4", "uint4"])
def test_a_four_bit_weight_is_stored_packed(fed, dtype, tmp_path):
    fed("DequantizeLinear", of_type(dtype, 32, 32), [])
    (weight,) = onnx.load(tmp_path / "model.onnx").graph.initializer
    assert len(weight.raw_data) == 512
    assert len(np.unique(onnx.numpy_helper.to_array(weight).astype(int))) == 16
    table = [of_type(dtype, 100, 64), [500], [100, 2]]
    blocks = {"attributes": {"block_size": 32}, "constant": [2]}
    assert fed("GatherBlockQuantized", *table, **blocks)[1].max() > 90


def test_four_bits_hold_no_more_and_are_left_out_where_nothing_would_be_fed():
    assert [case.dtype for case in selection.of_name("Cast", ["int8", "int4"])] == ["int8"]
    with pytest.raises(ValueError, match="cannot hold"):
        written(op="DequantizeLinear", inputs=[of_type("int4", 8) | {"range": [0, 8]}, []])


def test_both_definitions_of_roi_align_give_one_result(tmp_path):
    results = []
    for entry in entries(misleading_answers.older_definition, tmp_path).values():
        prepared = Prepared(written(**entry)[0], tmp_path)
        prepared.check(prepared.by_onnxruntime())
        results.append(prepared.expected[0])
    np.testing.assert_allclose(*results, atol=1e-4)


@pytest.mark.usefixtures("here")
def test_a_whole_model_gets_the_same_rules():
    feeds = fed_to(
        """<ir_version: 10, opset_import: ["": 19]>
        main (float[2, 1, 32, 32] x, float[60, 4] rois, int64[60] of, int64[300] picks,
              int64[300] by) => (float[] y, int64[] z) {
            positive = Relu(x)
            aligned = RoiAlign(positive, rois, of)
            y = Gather(aligned, picks)
            z = Div(picks, by)
        }"""
    ).feeds
    assert_spread_boxes(feeds["rois"], 32, 32)
    assert set(feeds["of"]) == {0, 1}
    assert 50 < feeds["picks"].max() < 60
    assert feeds["by"].min() == 1

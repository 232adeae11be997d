"""Integers that come from floats: near ties convict no runtime, and wrong values still do."""

import numpy as np
import onnx
import pytest

from onnxbench.graph import exactness, signature
from onnxbench.graph.flat import Graph
from onnxbench.worker.close_calls import explain
from onnxbench.workloads.tolerances import TOLERANCES
from support import misleading_models as make
from support.own_model import beside_changed

RANKS = np.random.default_rng(0).permutation(5000)[:1000]
PIXELS = RANKS % 250
JUMBLED = RANKS[np.argsort(np.arange(1000) + np.random.default_rng(1).normal(0, 9, 1000))]


def changed(array, places, values):
    array = array.copy()
    array[places] = values
    return array


@pytest.mark.parametrize(
    ("decided", "got", "expected", "excused"),
    [
        ({"kind": "ranked"}, changed(RANKS, [4, 5, 999], [*RANKS[[5, 4]], 5001]), RANKS, True),
        ({"kind": "ranked"}, changed(RANKS, [4, 500], RANKS[[500, 4]]), RANKS, False),
        ({"kind": "ranked", "flips": 900}, RANKS + 1, RANKS, False),
        ({"kind": "ranked", "flips": 900}, np.roll(RANKS, 1), RANKS, False),
        ({"kind": "ranked", "flips": 2}, np.array([2, 1, 3]), np.array([1, 2, 3]), True),
        ({"kind": "ranked", "flips": 0}, np.array([2, 1, 3]), np.array([1, 2, 3]), False),
        ({"kind": "ranked", "flips": 0, "ties": 0.9}, JUMBLED, RANKS, True),
        ({"kind": "ranked", "flips": 0, "ties": 0.0}, JUMBLED, RANKS, False),
        ({"kind": "ranked", "ties": 0.9}, RANKS * 0, RANKS % 3, False),
        ({"kind": "rounded"}, changed(PIXELS, [7], PIXELS[7] + 1), PIXELS, True),
        ({"kind": "rounded"}, changed(PIXELS, [7], PIXELS[7] + 2), PIXELS, False),
        ({"kind": "rounded"}, PIXELS + RANKS % 2, PIXELS, False),
        ({"kind": "chosen", "flips": 1}, changed(PIXELS, [7, 9], 251), PIXELS, True),
        ({"kind": "chosen", "flips": 0}, changed(PIXELS, [7, 9], 251), PIXELS, False),
        ({"kind": "chosen"}, np.array([3]), np.array([4]), False),
        ({"kind": "chosen", "reshapes": True}, RANKS[1:], RANKS, True),
        ({"kind": "chosen", "reshapes": True}, RANKS[:0], RANKS, False),
        ({"kind": "chosen", "reshapes": True}, RANKS * 0, RANKS, False),
        ({"kind": "chosen", "flips": 3}, RANKS[1:], RANKS, False),
    ],
)
def test_what_near_ties_explain(decided, got, expected, excused):
    assert explain(decided, got, expected, TOLERANCES["float32"]) == excused


def test_only_what_is_decided_on_computed_floats_gets_that_allowance():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]>
    main (float[9] x, uint8[9] p, int64[1] k)
        => (int64[?] ranks, uint8[9] pixels, int64[1] label, int64[1] plain, uint8[9] twice) {
        soft = Softmax(x)
        best, ranks = TopK(soft, k)
        wide = Cast<to = 1>(p)
        root = Sqrt(wide)
        pixels = Cast<to = 2>(root)
        label = ArgMax(soft)
        plain = ArgMax(x)
        twice = Add(p, p) }""")
    decided = exactness.decided_outputs(Graph(model, "m.onnx"), signature.inputs(model))
    assert decided == {"ranks": "ranked", "pixels": "rounded", "label": "chosen"}


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("run({'images': feeds['images'] * (1 + 3e-6)})", "ok"),
        ("[run(feeds)[0], run(feeds)[1][:, ::-1]]", "wrong_output"),
    ],
)
def test_a_detector_s_ranks(here, change, status):
    make.ranked_near_ties(here).rename("m.onnx")
    assert [row["status"] for row in beside_changed(change)] == ["ok", status]

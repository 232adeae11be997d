"""The inputs of models that people bring, beyond those of support/awkward_models.py."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from onnxbench.errors import Refused
from onnxbench.store import layout
from onnxbench.worker import values
from onnxbench.workloads.built_in import qwen3
from onnxbench.workloads.own.materialize import materialize
from support import awkward_models as make
from support.awkward_models import node, value, weight
from support.own_model import checked, infer

pytestmark = pytest.mark.usefixtures("here")
INT = TensorProto.INT64


def fed(here):
    (path,) = here.glob(f"{layout.REFERENCES}/*/inputs.json")
    return values.load(str(path.with_suffix("")))["feeds"]


def lookup():
    nodes = [node("Cast", ["ids"], ["wide"], to=INT), node("Gather", ["table", "wide"], ["y"])]
    return make.model(
        nodes,
        [value("ids", ["batch", "n"], TensorProto.INT32)],
        [value("y", ["batch", "n", 4])],
        [weight("table", 7, 4)],
    )


KINDS = {
    "no inputs": make.model([node("Neg", ["w"], ["y"])], [], [value("y", [4])], [weight("w", 4)]),
    "a free size that a weight fixes": make.model(
        [node("MatMul", ["x", "w"], ["y"])],
        [value("x", ["a", "b"])],
        [value("y", None)],
        [weight("w", 37, 5)],
    ),
    "a free size that a bias fixes": make.model(
        [node("Add", ["x", "w"], ["y"])],
        [value("x", ["a", "b"])],
        [value("y", None)],
        [weight("w", 37)],
    ),
    "no declared shape": make.model(
        [node("Relu", ["x"], ["y"])], [value("x", None)], [value("y", None)]
    ),
    "a product of sizes": make.model(
        [node("Concat", ["a", "a"], ["b"], axis=1), node("Add", ["b", "c"], ["y"])],
        [value("a", [1, "n"]), value("c", [1, "2*n"])],
        [value("y", None)],
    ),
    "a name with a dash": make.model(
        [node("Relu", ["x"], ["y"])], [value("x", ["batch-size", 3])], [value("y", None)]
    ),
    "a short table of positions": make.model(
        [
            node("Shape", ["x"], ["n"], start=1, end=2),
            node("Slice", ["w", "zero", "n"], ["p"]),
            node("Add", ["x", "p"], ["y"]),
        ],
        [value("x", [1, "seq", 4])],
        [value("y", None)],
        [weight("w", 20, 4), make.integers("zero", 0)],
    ),
    "an integer divisor": make.model(
        [node("Div", ["a", "b"], ["y"])],
        [value(n, [64], INT) for n in "ab"],
        [value("y", [64], INT)],
    ),
    "numbers as text": make.model(
        [node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)],
        [value("x", [4], TensorProto.STRING)],
        [value("y", [4])],
    ),
    "a free size that a concatenation completes": make.model(
        [node("Concat", ["a", "b"], ["c"], axis=1), node("MatMul", ["c", "w"], ["y"])],
        [value("a", [None, None]), value("b", [None, 3])],
        [value("y", None)],
        [weight("w", 10, 2)],
    ),
    "a sequence output": make.model(
        [node("SplitToSequence", ["x"], ["y"])],
        [value("x", [3, 2])],
        [helper.make_tensor_sequence_value_info("y", TensorProto.FLOAT, None)],
    ),
    "a map input": make.model(
        [node("DictVectorizer", ["x"], ["y"], domain="ai.onnx.ml", string_vocabulary=["a", "b"])],
        [
            helper.make_value_info(
                "x",
                helper.make_map_type_proto(
                    TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
                ),
            )
        ],
        [value("y", [1, 2])],
        opsets={"ai.onnx.ml": 3},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_runs_and_is_checked(kind):
    assert checked(KINDS[kind])["reference"].startswith("onnxruntime")


def convolution(before, declared, channels, after=(), weights=(), kind=TensorProto.FLOAT):
    nodes = [before, node("Conv", ["ready", "k"], ["features"], strides=[2, 2]), *after]
    outputs = [value(nodes[-1].output[0], None)]
    kernel = weight("k", 2, channels, 3, 3)
    return make.model(nodes, [value("x", declared, kind)], outputs, [kernel, *weights])


def classifier(features):
    head = [node("Flatten", ["features"], ["flat"]), node("MatMul", ["flat", "w"], ["y"])]
    copy = node("Identity", ["x"], ["ready"])
    return convolution(copy, ["n", 1, "h", "w"], 1, head, [weight("w", features, 3)])


CAST = node("Cast", ["x"], ["ready"], to=TensorProto.FLOAT)
TRANSPOSE = node("Transpose", ["x"], ["ready"], perm=[0, 3, 1, 2])


@pytest.mark.parametrize(
    ("net", "shape"),
    [
        (convolution(CAST, [-1] * 4, 1, kind=TensorProto.UINT8), [1, 1, 224, 224]),
        (convolution(TRANSPOSE, [f"unk__{n}" for n in range(4)], 3), [1, 224, 224, 3]),
        (convolution(TRANSPOSE, [None, None, None, 3], 3), [1, 224, 224, 3]),
        (classifier(2 * 13 * 13), [1, 1, 28, 28]),
        (classifier(2 * 149 * 149), [1, 1, 300, 300]),
    ],
)
def test_an_image_gets_the_shape_that_the_weights_behind_it_demand(net, shape):
    assert checked(net)["shapes"] == {"x": shape}


def test_inputs_that_nothing_runs_are_not_blamed_on_the_library():
    row = infer(classifier(2 * 13 * 13), dims={"h": 9, "w": 9}).row(metric="latency")
    assert row["status"] == "unsupported"
    assert row["reason"].endswith("set them with --dim, --range, --value or --inputs)")


def test_a_training_switch_is_off(here):
    inputs = [value("x", [64]), value("is_training", [], TensorProto.BOOL)]
    nodes = [node("Dropout", ["x", "", "is_training"], ["y"])]
    checked(make.model(nodes, inputs, [value("y", [64])]))
    assert not fed(here)["is_training"]


def test_a_factor_does_not_stretch_the_work(here):
    inputs = [value("x", [1, 1, 8, 8]), value("scales", [4])]
    checked(make.model([node("Resize", ["x", "", "scales"], ["y"])], inputs, [value("y", None)]))
    assert fed(here)["scales"].tolist() == [1] * 4


def test_indices_fill_their_table_and_guesses_are_named(here):
    assert checked(lookup(), dims={"batch": 2})["guessed"] == {"n": 128}
    assert set(fed(here)["ids"].flat) == set(range(7))


def test_a_length_input_covers_the_whole_sequence(here):
    inputs = [value("x", ["batch", "time"]), value("x_lengths", ["batch"], INT)]
    nodes = [node("ReverseSequence", ["x", "x_lengths"], ["y"], batch_axis=0, time_axis=1)]
    checked(make.model(nodes, inputs, [value("y", None)]), dims={"time": 9})
    assert fed(here)["x_lengths"].tolist() == [9]


def test_a_sweep_gives_a_row_for_each_size():
    rows = infer(lookup(), dims={"batch": 1, "n": "3,5"}).rows(metric="latency", status="ok")
    assert [row["size"] for row in rows] == ["batch=1,n=3", "batch=1,n=5"]
    assert not any("guessed_dims" in row["flags"] for row in rows)


def test_a_range_bounds_the_values(here):
    checked(lookup(), ranges={"ids": [2, 3]})
    assert set(fed(here)["ids"].flat) == {2, 3}


def test_real_inputs_are_used_as_they_are(here):
    np.savez("in.npz", ids=[[6, 5, 4]])
    assert checked(lookup(), inputs="in.npz")["guessed"] == {}
    assert fed(here)["ids"].tolist() == [[6, 5, 4]]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"dims": {"bacth": 1}}, "did you mean 'batch'"),
        ({"dims": {"n": 2**31}}, "limit is 4 GiB"),
        ({"ranges": {"ids": [0, 2**40]}}, "does not fit"),
        ({"inputs": "wrong_name.npz"}, "did you mean 'ids'"),
        ({"inputs": "wrong_shape.npz"}, "has shape"),
        ({"inputs": "m.onnx"}, "cannot be read as an .npz"),
        ({"reference": "onnx"}, "cannot run models"),
    ],
)
def test_inputs_that_cannot_work_are_refused(entry, said):
    np.savez("wrong_name.npz", idz=[[1]])
    np.savez("wrong_shape.npz", ids=[1])
    with pytest.raises(Refused, match=said):
        infer(lookup(), **entry)


@pytest.mark.parametrize(
    ("past", "present"),
    [
        ("past_key_values.{n}.{kind}", "present.{n}.{kind}"),
        ("past_{kind}_{n}", "present_{kind}_{n}"),
        ("{kind}_cache.{n}", "new_{kind}_cache.{n}"),
    ],
)
def test_a_decoder_is_recognized_by_its_names(past, present):
    qwen3.build(
        "h.onnx",
        {
            "layers": 2,
            "dim": 16,
            "mlp": 16,
            "vocabulary": 9,
            "heads": 2,
            "kv_heads": 1,
            "head": 4,
            "precision": "float32",
        },
    )
    materialize("h.onnx", "m.onnx", 0, "single-file")
    text = onnx.printer.to_text(onnx.load("m.onnx"))
    for n in range(2):
        for kind in ("key", "value"):
            for when, pattern in (("past", past), ("present", present)):
                old = f"{when}_key_values_{kind}_{n}"
                text = text.replace(f"[node_{old}]", "").replace(
                    old, '"' + pattern.format(n=n, kind=kind) + '"'
                )
    summary = checked(onnx.parser.parse_model(text))
    assert (summary["prefill_tokens"], summary["decode_tokens"]) == (8, 4)

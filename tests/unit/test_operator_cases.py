"""Operator cases against the real libraries, in this process."""

import numpy as np
import onnx.defs
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnxbench.benchmarks.kernels import from_model, named, selection
from onnxbench.benchmarks.kernels.case import BITS, exp_or_log
from onnxbench.worker.agreement import Mismatch
from support.operator_case import Prepared, written

BY_NAME = sorted(filter(onnx.defs.has, named.BY_NAME))
# onnxruntime 1.32 cannot run these.
TOO_NEW = {"Expm1", "Log1p", "GeGLU", "SwiGLU", "LogCumSumExp"}


@pytest.mark.parametrize("op", BY_NAME)
def test_a_name_is_enough(op, tmp_path):
    (case,) = selection.of_name(op.swapcase(), None)
    prepared = Prepared(case, tmp_path, 1000)
    assert case.node.op == op
    assert np.isfinite(prepared.expected[0]).all()
    assert prepared.expected[0].size == 1 or len(np.unique(prepared.expected[0])) > 1
    prepared.check_numpy()
    if op not in TOO_NEW:
        outputs = prepared.by_onnxruntime()
        prepared.check(outputs)
        with pytest.raises(Mismatch):
            prepared.check([~y if y.dtype == bool else y + 1 + abs(y) // 64 for y in outputs])


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint8"])
def test_whoever_has_a_type_agrees_with_the_reference(dtype, tmp_path):
    ran = by_numpy = 0
    for op in BY_NAME:
        try:
            (case,) = selection.of_name(op, [dtype])
        except ValueError as error:
            assert f"not defined for {dtype}" in str(error)
            continue
        assert case.dtype == dtype or op.startswith(("Bit", "And", "Not", "Or", "Xor"))
        prepared = Prepared(case, tmp_path, 300)
        by_numpy += prepared.check_numpy()
        try:
            outputs = prepared.by_onnxruntime()
        except Exception as error:
            assert op in TOO_NEW or "NOT_IMPLEMENTED" in str(error) or "INVALID_GRAPH" in str(error)
            continue
        prepared.check(outputs)
        ran += 1
    assert ran > 15 and by_numpy > 15


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceProd", "ReduceSumSquare", "CumProd"])
def test_a_long_row_stays_finite_in_float16(op, tmp_path):
    (case,) = selection.of_name(op, ["float16"])
    result = Prepared(case, tmp_path, 2**18).expected[0].astype("float16")
    assert np.isfinite(result).all() and result.reshape(-1)[-1] not in (0, 1)


def test_exp_and_log_are_as_they_were_released(tmp_path):
    for op, (low, high) in {"Exp": (-4, 4), "Log": (0.01, 10)}.items():
        (case,) = selection.of_name(op, None)
        assert case == exp_or_log(op)
        prepared = Prepared(case, tmp_path, 50_000)
        assert (case.variant, case.node.opset, list(prepared.feeds)) == ("", 20, ["X"])
        assert prepared.reference["signature"]["inputs"][0]["declared"] == ["N"]
        assert prepared.reference["tolerance"] == {"rtol": 2e-5, "atol": 2e-6}
        x = prepared.feeds["X"]
        assert (x.min(), x.max()) == pytest.approx((low, high), abs=0.005)


def test_types_are_those_that_the_schema_has():
    assert [c.dtype for c in selection.of_name("tanh", list(BITS))] == list(BITS)[:4]
    assert [c.dtype for c in selection.of_name("and", ["float32", "float16"])] == ["bool"]
    assert [c.node.opset for c in selection.of_name("Sin", ["float32", "bfloat16"])] == [20, 22]
    assert [c.dtype for c in selection.of_name("Pow", ["int8", "int32"])] == ["int32"]


@pytest.mark.parametrize(
    ("suite", "count"), [("elementwise", 20), ("transformer", 19), ("cnn", 16)]
)
def test_a_suite_agrees_with_the_reference(suite, count, tmp_path):
    cases = selection.of_suite(suite, None)
    assert len({(c.node.op, c.variant, c.size) for c in cases}) == len(cases) == count
    for case in cases:
        prepared = Prepared(case, tmp_path)
        prepared.check(prepared.by_onnxruntime())
        prepared.check_numpy()


NBITS = {"K": 64, "N": 6, "block_size": 32}
ZERO_POINTS = {"shape": [6, 1], "dtype": "uint8"}
# The entry, the floating-point operations, and the bytes moved.
WORK = [
    ({"op": "MatMul", "inputs": [[2, 3], [3, 5]]}, 60, 4 * (6 + 15 + 10)),
    ({"op": "MatMul", "inputs": [[7, 1, 2, 3], [4, 3, 5]]}, 28 * 60, 4 * (42 + 60 + 280)),
    ({"op": "MatMul", "inputs": [[3], [4, 3, 5]], "dtypes": "double"}, 120, 8 * (3 + 60 + 20)),
    ({"op": "MatMul", "inputs": [[2, 3], [3]]}, 12, 4 * (6 + 3 + 2)),
    ({"op": "MatMulInteger", "inputs": [[2, 3], [3, 5]]}, 60, 6 + 15 + 40),
    (
        {
            "op": "gemm",
            "inputs": [[3, 2], [5, 3], [5]],
            "attributes": {"transa": 1, "transB": "true"},
        },
        60,
        4 * (6 + 15 + 5 + 10),
    ),
    (
        {"op": "Conv", "inputs": [[2, 4, 8, 8], [6, 2, 3, 3]], "attributes": {"group": 2}},
        2 * (2 * 6 * 36) * 18,
        4 * (512 + 108 + 432),
    ),
    ({"op": "ConvTranspose", "inputs": [[1, 2, 4], [2, 3, 2]]}, 2 * 8 * 6, 4 * (8 + 12 + 15)),
    (
        {
            "op": "Einsum",
            "inputs": [[4, 2, 3], [4, 5, 3]],
            "attributes": {"equation": "bik,bjk->bij"},
        },
        240,
        4 * (24 + 60 + 40),
    ),
    (
        {
            "op": "MatMulNBits",
            "inputs": [[2, 64], [6, 2, 16], [12], ZERO_POINTS],
            "attributes": NBITS,
        },
        2 * 2 * 64 * 6,
        512 + 192 + 48 + 6 + 48,
    ),
    ({"op": "Gather", "inputs": [[1000, 8], [5]], "constant": 0}, 0, 160 + 40 + 160),
    ({"op": "Greater", "inputs": [[4, 8], [8]], "dtypes": ["int16"]}, 0, 64 + 16 + 32),
    ({"op": "ReduceMean", "inputs": [[4, 8]], "attributes": {"axes": [1]}}, 0, 128 + 16),
    ({"op": "TopK", "inputs": [[4, 8], {"values": [2]}]}, 0, 128 + 32 + 64),
    ({"op": "QuantizeLinear", "inputs": [[4, 8], [], []], "constant": [1, 2]}, 0, 128 + 5 + 32),
    ({"op": "DequantizeLinear", "inputs": [[4, 8], []], "constant": [1]}, 0, 32 + 4 + 128),
    ({"op": "Clip", "inputs": [[8], None, {"values": 0.5}]}, 0, 64),
    ({"op": "FastGelu", "inputs": [[4, 8]], "dtypes": "float16"}, 0, 128),
]


@pytest.mark.parametrize(("entry", "flop", "moved"), WORK, ids=[w[0]["op"] for w in WORK])
def test_a_written_case_is_right_and_its_work_is_counted(entry, flop, moved, tmp_path):
    (case,) = written(**entry)
    prepared = Prepared(case, tmp_path)
    prepared.check(prepared.by_onnxruntime())
    prepared.check_numpy()
    summary = prepared.reference["summary"]
    assert summary["flop"] == flop
    assert summary["moved_bytes"] == moved


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"op": "Sofmax", "inputs": [[2]]}, "did you mean 'Softmax'"),
        ({"op": "Add", "inputs": [[2]]}, "inputs are A, B, but 1"),
        ({"op": "Add", "inputs": [[2], None]}, "'B' cannot be left out"),
        ({"op": "Add", "inputs": [[2], [3]]}, "Incompatible dimensions"),
        ({"op": "Add", "inputs": [[2], [2]], "constant": [0, 1]}, "fold the operator away"),
        ({"op": "Add", "inputs": [[2], [2]], "constant": [2]}, "no input 2"),
        ({"op": "Tanh", "inputs": [[2]], "dtypes": "float32,int32"}, "not defined for int32"),
        ({"op": "Tanh", "inputs": [["M"]], "shapes": [{"N": 1}]}, "'M' is not a whole number"),
        ({"op": "Tanh", "inputs": [[2**20, 2**20]]}, "the limit is 4 GiB"),
        ({"op": "Add", "inputs": [[2**20, 1], [2**20]]}, "outputs of Add"),
        ({"op": "Gemm", "inputs": [[2, 3], [4, 5]]}, "Gemm: "),
        ({"op": "Gemm", "inputs": [[2, 2]] * 2, "attributes": {"transC": 1}}, "attribute 'transC'"),
        ({"op": "Gemm", "inputs": [[2, 2]] * 2, "attributes": {"alpha": "x"}}, "expected a number"),
        ({"op": "Conv", "inputs": [[1, 3, 8, 8], [4, 5, 3, 3]]}, "Conv: "),
        ({"op": "Concat", "inputs": [[2], [2]]}, "needs the attribute 'axis'"),
        ({"op": "Softmax", "inputs": [[2]], "attributes": {"axis": 3}}, "axis"),
        ({"op": "Reshape", "inputs": [[6], [2]]}, "steers the operator"),
        ({"op": "Reshape", "inputs": [[6], {"values": [4, 2]}]}, "Reshape: "),
        ({"op": "Gather", "inputs": [[6], [2]], "attributes": {"axis": 4}}, "axis"),
        ({"op": "Abs", "inputs": [{"shape": [2], "dtype": "int8", "range": [0, 200]}]}, "hold"),
        ({"op": "RandomNormalLike", "inputs": [[2]]}, "random"),
        ({"op": "SequenceLength", "inputs": [[2]]}, "not a tensor"),
        ({"op": "MatMulNBits", "inputs": [[2, 64], [6, 2, 9], [12]], "attributes": NBITS}, "run"),
    ],
)
def test_a_case_that_does_not_fit_is_refused(entry, words):
    with pytest.raises(ValueError, match=words):
        written(**entry)


def test_an_operator_that_needs_shapes_has_those_of_the_suites_or_asks_for_them():
    assert "M=128,K=768,N=3072" in [case.size for case in selection.of_name("matmul", None)]
    with pytest.raises(ValueError, match=r"Tile needs shapes.*input, repeats"):
        selection.of_name("tile", None)


def test_a_model_gives_its_costly_cases_with_their_counts(tmp_path):
    """Five products, of two kinds, outweigh a Neg of one element a thousand times."""
    random = np.random.default_rng(0)
    shapes = [(512, 512)] * 3 + [(512, 768)] * 2
    weights = [
        numpy_helper.from_array(random.normal(0, 0.04, shape).astype("float32"), f"w{index}")
        for index, shape in enumerate(shapes)
    ]
    nodes = [helper.make_node("MatMul", ["x", f"w{i}"], [f"y{i}"]) for i in range(4)]
    nodes += [
        helper.make_node("Neg", ["w4"], ["folded"]),
        helper.make_node("MatMul", ["x", "folded"], ["y4"]),
        helper.make_node("Neg", ["tiny"], ["y5"]),
    ]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in {"x": ["rows", 512], "tiny": [1]}.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(f"y{index}") for index in range(6)]
    graph = helper.make_graph(nodes, "unnamed", inputs, outputs, weights)
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(proto, tmp_path / "own.onnx", save_as_external_data=True)
    feeds = {"x": random.normal(size=(256, 512)).astype("float32"), "tiny": np.ones(1, "float32")}
    cases = from_model.cases(str(tmp_path / "own.onnx"), feeds, str(tmp_path))
    assert {(c.node.op, c.variant, c.size, c.count) for c in cases} == {
        ("MatMul", "constant=1", "256x512,512x512", 3),
        ("MatMul", "constant=1", "256x512,512x768", 2),
    }
    prepared = Prepared(cases[0], tmp_path)
    prepared.check(prepared.by_onnxruntime())


@pytest.mark.parametrize(
    "entry",
    [
        {"op": "BatchNormalization", "inputs": [[2, 3, 4, 4], [3], [3], [3], [3]], "opset": 9},
        {"op": "Softmax", "inputs": [[2, 3, 4]], "opset": 11},
        {"op": "Hardmax", "inputs": [[2, 3, 4]], "opset": 11},
        {"op": "LogSoftmax", "inputs": [[2, 3, 4]], "opset": 12},
        {"op": "LRN", "inputs": [[1, 8, 4, 4]], "attributes": {"size": 3, "alpha": 1}},
    ],
    ids=lambda entry: entry["op"],
)
def test_the_reference_is_right_where_the_evaluator_is_not(entry, tmp_path):
    prepared = Prepared(written(**entry)[0], tmp_path)
    prepared.check(prepared.by_onnxruntime())

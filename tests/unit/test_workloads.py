import zlib

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onnxbench.graph import modelfile
from onnxbench.workloads import models
from onnxbench.workloads.built_in import gemm_chain, qwen3
from onnxbench.workloads.own.materialize import materialize
from support import awkward_models as make

pytestmark = pytest.mark.usefixtures("here")
TINY = {"layers": 2, "dim": 32, "mlp": 64, "vocabulary": 99, "heads": 4, "kv_heads": 2, "head": 8}
REAL = {
    "layers": 4,
    "dim": 1024,
    "mlp": 3072,
    "vocabulary": 32000,
    "heads": 16,
    "kv_heads": 8,
    "head": 128,
}


def test_the_gemm_chain_is_the_same_in_every_layout_and_build(here):
    described = []
    for index, layout in enumerate(["single-file", "2-file", "multi-file", "multi-file"]):
        (here / str(index)).mkdir()
        gemm_chain.build(f"{index}/m.onnx", {"layers": 40, "dim": 32, "layout": layout, "seed": 1})
        onnx.checker.check_model(f"{index}/m.onnx", full_check=True)
        described.append(models.describe(f"{index}/m.onnx"))
    assert [len(each["data_files"]) for each in described] == [0, 1, 4, 4]
    assert all(each["weights"] == described[0]["weights"] for each in described)
    assert described[2] == described[3]
    (y,) = onnxruntime.InferenceSession("2/m.onnx").run(None, {"X": np.ones((1, 32), np.float32)})
    assert 0.01 < y.std() < 100


def test_qwen3_has_the_real_size_and_no_large_data():
    qwen3.build("m.onnx", {**REAL, "precision": "float16"})
    hollow = [tensor for tensor in modelfile.scan("m.onnx")[0] if not tensor.span]
    assert (len(hollow), sum(tensor.nbytes for tensor in hollow)) == (39, 256_919_552)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_prefill_and_single_steps_give_the_same_logits(batch):
    qwen3.build("hollow.onnx", {**TINY, "precision": "float32"})
    materialize("hollow.onnx", "m.onnx", 0, "single-file")
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnxruntime.InferenceSession("m.onnx")
    names = [value.name for value in session.get_inputs()[2:]]

    def step(ids, cache):
        mask = np.ones((batch, cache[0].shape[2] + ids.shape[1]), np.int64)
        logits, *cache = session.run(
            None, {"input_ids": ids, "attention_mask": mask, **dict(zip(names, cache, strict=True))}
        )
        return logits, cache

    ids = np.random.default_rng(0).integers(0, 99, (batch, 6))
    cache = empty = [np.zeros((batch, 2, 0, 8), np.float32)] * len(names)
    whole, steps = step(ids, empty)[0], []
    for index in range(6):
        logits, cache = step(ids[:, index : index + 1], cache)
        steps.append(logits)
    np.testing.assert_allclose(np.concatenate(steps, 1), whole, atol=1e-7)
    assert np.abs(step(ids[:, 5:], empty)[0] - steps[-1]).max() > 1e-5  # the past matters


@pytest.mark.parametrize("layout", ["single-file", "2-file"])
def test_materializing_fills_only_what_is_missing(here, layout):
    kept, stored, lost = (
        make.weight("kept", 4),
        make.weight("stored", 8),
        make.weight("lost", 100, 100),
    )
    expected = [onnx.numpy_helper.to_array(tensor) for tensor in (kept, stored)]
    make.write(here / "there.bin", make.detach([stored], "there.bin"))
    make.detach([lost], "gone.bin")
    hollow = onnx.TensorProto(name="ids", data_type=onnx.TensorProto.INT64, dims=[3])
    make.write(here / "hollow.onnx", make.model([], [], [], [kept, stored, lost, hollow]))
    (here / "out").mkdir()
    materialize(str(here / "hollow.onnx"), "out/m.onnx", 0, layout)
    arrays = [onnx.numpy_helper.to_array(t) for t in onnx.load("out/m.onnx").graph.initializer]
    np.testing.assert_equal([*arrays[:2], arrays[3]], [*expected, np.zeros(3)])
    assert arrays[2].std() == pytest.approx(0.02, rel=0.05)


def test_the_skimmer_agrees_with_onnx(here):
    path = str(make.write(here / "m.onnx", make.mlp()))
    expected = [[t.name, f"{zlib.crc32(t.raw_data):08x}"] for t in make.mlp().graph.initializer]
    assert modelfile.weight_digests(path) == expected
    skeleton = onnx.ModelProto.FromString(modelfile.skeleton(path))
    assert skeleton.graph.node == make.mlp().graph.node
    assert not skeleton.graph.initializer[0].raw_data


@given(st.data())
def test_a_cut_or_garbled_file_is_refused_or_read_never_a_traceback(tmp_path_factory, data):
    from onnxbench.errors import Refused
    from onnxbench.workloads.own import intake

    content = bytearray(make.mlp().SerializeToString())
    path = tmp_path_factory.getbasetemp() / "garbled.onnx"
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(Refused, match=r"garbled\.onnx"):
        intake.inspect(str(path), materialize=False)
    content[data.draw(st.integers(0, 150))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    try:
        assert intake.inspect(str(path), materialize=False).total_bytes == len(content)
    except Refused as refusal:
        assert "garbled.onnx" in str(refusal)

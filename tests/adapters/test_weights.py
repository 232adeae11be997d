"""Every kind of tensor survives each loader, or the loader is caught."""

import zlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnxbench.adapters import adapter_class
from onnxbench.graph import modelfile
from support import awkward_models as make
from support.direct import measure

LOADERS = ["onnx", "onnx_ir", "onnx_light", "onnx_light-double"]


def raw(name, kind):
    data = np.random.default_rng(kind).bytes(modelfile.nbytes(kind, [64, 256]))
    return TensorProto(name=name, data_type=kind, dims=[64, 256], raw_data=data)


def identity(weights=(), nodes=()):
    nodes = [make.node("Identity", ["x"], ["y"]), *nodes]
    return make.model(nodes, [make.value("x", [4])], [make.value("y", [4])], list(weights))


def of_every_kind():
    """All types of fixed size, a packed constant, and a function with a default tensor."""
    kinds = set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}
    constant = helper.make_node("Constant", [], ["c"], value=raw("packed", TensorProto.INT4))
    model = identity([raw(f"w{kind}", kind) for kind in kinds], [constant])
    body = helper.make_node("Constant", [], ["out"])
    body.attribute.add(name="value", type=onnx.AttributeProto.TENSOR, ref_attr_name="table")
    default = helper.make_attribute("table", raw("default", TensorProto.FLOAT))
    model.functions.append(
        helper.make_function("own", "F", [], ["out"], [body], model.opset_import, [], [default])
    )
    return model


def digests(adapter, model):
    return sorted([n, f"{zlib.crc32(data):08x}"] for n, data in adapter.weights(model) if data)


@pytest.mark.parametrize("name", LOADERS, indirect=True)
@pytest.mark.parametrize("external", [False, True])
def test_every_kind_of_tensor_is_loaded_saved_and_serialized(adapter, here, external):
    path = str(here / "m.onnx")
    onnx.save(of_every_kind(), path, save_as_external_data=external, convert_attribute=True)
    wanted = sorted(modelfile.weight_digests(path))
    assert len(wanted) == len(TensorProto.DataType.values())
    assert digests(adapter, adapter.load(path, 1)) == wanted

    def read():
        model = adapter.load(path, 1)
        return adapter.read_fully(model, path, 1) if hasattr(adapter, "read_fully") else model

    assert digests(adapter, adapter.parse(adapter.serialize(read(), 2), 2)) == wanted
    for layout in ("single-file", "2-file"):
        adapter.save(read(), str(here / f"{layout}.onnx"), layout, 1, 1)
        assert sorted(modelfile.weight_digests(str(here / f"{layout}.onnx"))) == wanted


def test_sizes_agree_with_onnx():
    for kind in set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}:
        array = np.zeros(7, helper.tensor_dtype_to_np_dtype(kind))
        assert modelfile.nbytes(kind, [7]) == len(numpy_helper.from_array(array).raw_data), kind


def test_onnx_ir_never_unpacks_a_weight(here, monkeypatch):
    from onnx_ir import _type_casting

    path = str(here / "m.onnx")
    onnx.save(of_every_kind(), path, save_as_external_data=True, convert_attribute=True)
    for function in dir(_type_casting):
        if function.startswith(("pack", "unpack")):
            monkeypatch.setattr(_type_casting, function, None)
    adapter = adapter_class("onnx_ir")({})
    model = adapter.load(path, 1)
    assert adapter.touch(model)
    adapter.save(adapter.read_fully(model, path, 1), str(here / "s.onnx"), "2-file", 1, 1)


def test_a_loader_that_drops_a_sparse_initializer_is_caught(here):
    model = identity([make.weight("dense", 1024)])
    values = numpy_helper.from_array(np.ones(2048, np.float32), "pruned")
    indices = numpy_helper.from_array(np.arange(2048))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [64, 64]))
    measured = measure(
        models={"sparse": {"path": str(make.write(here / "m.onnx", model))}},
        only="onnx,onnx_ir",
        run="load_save",
        threads=1,
        benchmarks={"load_save": {"models": "sparse", "layouts": ["single-file", "2-file"]}},
    )
    outcomes = {(row["implementation"], row["status"]) for row in measured.rows()}
    assert outcomes == {("onnx", "ok"), ("onnx_ir", "wrong_output")}


def test_any_depth_of_subgraphs_is_read_and_told(here):
    def field(number, body):
        return bytes([number << 3 | 2]) + modelfile._encode_varint(len(body)) + body

    graph = field(5, raw("deepest", TensorProto.FLOAT).SerializeToString())
    for _ in range(2000):
        graph = field(1, field(5, field(6, graph)))
    (here / "deep.onnx").write_bytes(field(7, graph))
    path = str(here / "deep.onnx")
    (here / "bare.onnx").write_bytes(modelfile.skeleton(path))
    (tensor,), nodes = modelfile.scan(str(here / "bare.onnx"), max_depth=2000)
    assert (tensor.name, tensor.span, nodes) == ("deepest", None, 2000)
    with pytest.raises(modelfile.TooDeep, match="nested 2000 deep, and the limit is 30"):
        modelfile.scan(path, max_depth=30)

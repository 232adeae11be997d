"""A user's files: external data, broken ones, and large ones."""

import gzip
import os
import shutil

import onnx
import pytest
from onnx import TensorProto, helper

from onnxbench.errors import Refused
from onnxbench.store import digests
from support import awkward_models as make
from support.awkward_models import node, value, weight
from support.direct import SMALL, measure, plan
from support.own_model import checked, infer

pytestmark = pytest.mark.usefixtures("here")
INT = TensorProto.INT64


def branch(name):
    return helper.make_graph(
        [node("MatMul", ["x", f"{name}_w"], [name])],
        name,
        [],
        [value(name, [1, 64])],
        [weight(f"{name}_w", 32, 64)],
    )


def test_external_data_in_a_subgraph_behind_a_hard_link(here):
    branches = {"then_branch": branch("a"), "else_branch": branch("b")}
    make.write(here / "blob", make.detach([g.initializer[0] for g in branches.values()], "w.bin"))
    os.link("blob", "w.bin")
    inputs = [value("x", [1, 32]), value("flag", [], TensorProto.BOOL)]
    make.write(
        here / "m.onnx",
        make.model([node("If", ["flag"], ["y"], **branches)], inputs, [value("y", [1, 64])]),
    )
    measured = measure(
        models={"m": "m.onnx"},
        only="onnx,onnx_ir,onnxruntime",
        run="cold_start,load_save",
        threads=1,
    )
    assert measured.failures() == []
    assert os.stat("w.bin").st_nlink == 2


def test_a_weightless_model_needs_materialize(here):
    net = make.mlp()
    make.detach(net.graph.initializer, "gone.bin")
    make.write(here / "m.onnx", net)
    with pytest.raises(Refused, match=r"gone\.bin is missing.*materialize"):
        infer(None)
    checked(None, materialize=True)
    assert not (here / "gone.bin").exists()


@pytest.mark.parametrize("location", ["../w.bin", "/w.bin", "a/../../w.bin"])
def test_data_outside_the_folder_is_refused_even_with_materialize(here, location):
    net = make.mlp()
    make.detach(net.graph.initializer, location)
    make.write(here / "m.onnx", net)
    with pytest.raises(Refused, match="outside the model's folder"):
        infer(None, materialize=True)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"<html>Not found</html>", "web page"),
        (b"PK\x03\x04" + bytes(60), "zip archive"),
        (b"PK\x03\x04" + bytes(26) + b"archive/data.pkl", "torch.onnx.export"),
        (b"\x14\0\0\0ORTM" + bytes(60), r"\.ort format"),
        (b"\x1c\0\0\0TFL3" + bytes(60), "TensorFlow Lite"),
        (b"GGUF\x03" + bytes(60), "GGUF"),
        (gzip.compress(make.mlp().SerializeToString()), "Unpack"),
        (onnx.printer.to_text(make.mlp()).encode(), "text format"),
        (b'{"a": 1}', "binary format"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_another_kind_of_file_is_named(here, content, named):
    make.write(here / "m.onnx", content)
    with pytest.raises(Refused, match=f"not an ONNX model.*{named}"):
        infer(None)


def nested(depth):
    """Serialized by hand, as protobuf would not go this deep."""

    def field(number, content):
        size, encoded = len(content), b""
        while size > 127:
            size, encoded = size >> 7, encoded + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + encoded + bytes([size]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    return make.mlp().SerializeToString() + field(7, graph)


def test_nesting_has_a_limit(here):
    make.write(here / "m.onnx", nested(400))
    with pytest.raises(Refused, match="nested 400 deep, and the limit is 30"):
        infer(None)
    make.write(here / "m.onnx", nested(30))
    assert plan({**SMALL, "models": {"m": "m.onnx"}, "run": "inference"})[1].launches


def test_a_function_that_calls_itself_is_refused(here):
    call = node("Again", ["x"], ["y"], domain="local")
    net = make.model([call], [value("x", [1])], [value("y", [1])], opsets={"local": 1})
    net.functions.append(helper.make_function("local", "Again", "x", "y", [call], net.opset_import))
    make.write(here / "m.onnx", net)
    with pytest.raises(Refused, match="'Again' calls itself"):
        infer(None)


@pytest.mark.slow
def test_a_model_over_2_gib_loads_but_has_no_single_file_save(here):
    table = TensorProto(
        name="table",
        data_type=TensorProto.FLOAT,
        dims=[2**19 + 1, 1024],
        data_location=TensorProto.EXTERNAL,
    )
    table.external_data.add(key="location", value="table.bin")
    with open("table.bin", "wb") as file:
        file.truncate(4096 * (2**19 + 1))
    make.write(
        here / "m.onnx",
        make.model(
            [node("Gather", ["table", "ids"], ["y"])],
            [value("ids", [8], INT)],
            [value("y", [8, 1024])],
            [table],
        ),
    )
    settings = {"load_save": {"layouts": "single-file"}}
    measured = measure(
        models={"m": "m.onnx"},
        only="onnx_ir,onnxruntime",
        run="load_save,inference",
        threads=1,
        benchmarks=settings,
    )
    assert (
        "2 GiB"
        in measured.row(variant="single-file", metric="save", status="unsupported")["reason"]
    )
    assert {row["status"] for row in measured.rows() if row["variant"] != "single-file"} == {"ok"}


def test_an_unchanged_model_is_hashed_once(here, monkeypatch):
    make.write(here / "m.onnx", make.mlp())
    hashed, real = [], digests.of_model
    monkeypatch.setattr(digests, "of_model", lambda paths: hashed.append(paths) or real(paths))
    for _ in range(2):
        plan({**SMALL, "models": {"m": "m.onnx"}})
    assert len(hashed) == 1


def test_too_little_disk_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(1, 1, 2**28))
    with pytest.raises(Refused, match="256 MiB are free"):
        plan({"preset": "default"})

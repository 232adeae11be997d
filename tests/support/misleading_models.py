"""Write small ONNX models whose inputs, caches or outputs are easy to measure wrongly.

Usage, in tests/: python -m support.misleading_models OUTPUT_FOLDER

Each case gets its own subfolder, replaced on every run. OUTPUT_FOLDER/cases.json lists `name`,
`model`, `arguments`, `why`, `expect` and sometimes `twin`, `implementation` and `mentions`.
A twin is the same network with the meant values or sizes built in. In OUTPUT_FOLDER, run

    onnxbench run MODEL [TWIN] ARGUMENTS --samples 1 --threads 1 --benchmarks inference

and read results/summary.csv. "The row" is onnxruntime's `latency` for the model. `expect` is:

runs                  the row is `ok`, and not flagged `unchecked`
decodes               it runs, and `decode_rate` is `ok` too
like-twin             it runs, and its median is within a factor of 3 of the twin's
like-twin-or-flagged  the same, or it runs with a flag starting `guessed` that the twin lacks
no-false-alarm        the row is `ok`, flagged or not, and no row is `wrong_output`
not-trusted           with `--benchmarks load_save` instead, each `save` row of `implementation`
                      is flagged `unchecked` or is not `ok`
explained             the row of `implementation` is `ok`, or its reason has `mentions`, in any case
runs-or-refused       it runs, or the exit status is 2 and the message contains `mentions`
"""

from __future__ import annotations

import argparse
import json
import shutil
import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)
from onnx.helper import make_node as node

from support.awkward_models import model, value, write

Builder = Callable[[Path], Path]
Parts = tuple[list[NodeProto], list[TensorProto]]

CASES: list[tuple[Builder, dict[str, Any]]] = []
FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64


def case(expect: str, arguments: str = "", **details: str) -> Callable[[Builder], Builder]:
    """Register a function that fills a folder and returns the model's path."""

    def register(build: Builder) -> Builder:
        words = arguments.replace("{folder}", build.__name__).split()
        CASES.append((build, {"expect": expect, "arguments": words, **details}))
        return build

    return register


def drawn(name: str, *shape: int) -> np.ndarray:
    """Make normal values that depend only on the name and the shape."""
    return np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)


def weight(name: str, *shape: int, scale: float = 0.05) -> TensorProto:
    """Make a small float32 weight."""
    return numpy_helper.from_array(drawn(name, *shape) * np.float32(scale), name)


def constant(name: str, content: ArrayLike, dtype: DTypeLike = np.int64) -> TensorProto:
    """Make a tensor with the given content."""
    return numpy_helper.from_array(np.array(content, dtype), name)


def with_twin(folder: Path, net: ModelProto, **meant: ArrayLike) -> Path:
    """Write the model, and a twin in which the named inputs are constants."""
    twin = ModelProto()
    twin.CopyFrom(net)
    twin.graph.ClearField("input")
    for entry in net.graph.input:
        if entry.name in meant:
            dtype = helper.tensor_dtype_to_np_dtype(entry.type.tensor_type.elem_type)
            twin.graph.initializer.append(constant(entry.name, meant[entry.name], dtype))
        else:
            twin.graph.input.append(entry)
    write(folder / "twin.onnx", twin)
    return write(folder / "model.onnx", net)


def recurrent(kind: str, source: str, lengths: str, result: str, features: int) -> Parts:
    """An LSTM or a GRU over time-major frames that stops after `lengths` of them."""
    rows = {"LSTM": 4, "GRU": 3}[kind] * 128
    arguments = [source, f"{result}_w", f"{result}_r", "", f"{result}_steps"]
    nodes = [
        node("Cast", [lengths], [f"{result}_steps"], to=INT32),
        node(kind, arguments, ["", result], hidden_size=128),
    ]
    return nodes, [weight(f"{result}_w", 1, rows, features), weight(f"{result}_r", 1, rows, 128)]


def layers(source: str, result: str, width: int, count: int) -> Parts:
    """A stack of square dense layers."""
    nodes, names = [], [source, *(f"{result}_{n}" for n in range(1, count)), result]
    for before, after in pairwise(names):
        nodes.append(node("MatMul", [before, f"{after}_w"], [f"{after}_sum"]))
        nodes.append(node("Tanh", [f"{after}_sum"], [after]))
    return nodes, [weight(f"{name}_w", width, width, scale=width**-0.5) for name in names[1:]]


def branch(source: str, result: str, width: int, count: int) -> GraphProto:
    """One arm of an If."""
    nodes, weights = layers(source, result, width, count)
    return helper.make_graph(nodes, result, [], [value(result, [None, width])], weights)


def projections(tokens: str, width: int) -> Parts:
    """Turn tokens into `q`, `k` and `v`, and `mixed` into `logits`."""
    nodes = [node("Gather", ["table", tokens], ["hidden"])]
    nodes += [node("MatMul", ["hidden", f"w{name}"], [name]) for name in "qkv"]
    weights = [weight("table", 100, width, scale=1), weight("head", width, 100)]
    return nodes, weights + [weight(f"w{name}", width, width) for name in "qkv"]


def attend(keys: str, values: str) -> list[NodeProto]:
    """Single-headed attention of `q` over [batch, length, width], up to `logits`."""
    return [
        node("Transpose", [keys], ["turned"], perm=[0, 2, 1]),
        node("MatMul", ["q", "turned"], ["scores"]),
        node("Softmax", ["scores"], ["shares"]),
        node("MatMul", ["shares", values], ["mixed"]),
        node("MatMul", ["mixed", "head"], ["logits"]),
    ]


def grouped_decoder(
    head: int, declared: int | str, lengths: Parts, extra: Sequence[ValueInfoProto]
) -> ModelProto:
    """A GroupQueryAttention decoder; `lengths` computes `last_index` and `total`."""
    nodes, weights = projections("input_ids", 2 * head)
    pasts = [f"past_key_values.0.{part}" for part in ("key", "value")]
    presents = [f"present.0.{part}" for part in ("key", "value")]
    nodes += lengths[0]
    nodes += [
        node(
            "GroupQueryAttention",
            ["q", "k", "v", *pasts, "last_index", "total"],
            ["mixed", *presents],
            domain="com.microsoft",
            num_heads=2,
            kv_num_heads=2,
        ),
        node("MatMul", ["mixed", "head"], ["logits"]),
    ]
    inputs = [value("input_ids", ["batch_size", "sequence_length"], INT64), *extra]
    inputs += [value(name, ["batch_size", 2, "past_sequence_length", declared]) for name in pasts]
    outputs = [value("logits", ["batch_size", "sequence_length", 100])]
    outputs += [value(n, ["batch_size", 2, "total_sequence_length", declared]) for n in presents]
    return model(nodes, inputs, outputs, weights + lengths[1], {"com.microsoft": 1})


def growing_decoder(width: int, tokens: str, past: str, present: str, length: str) -> ModelProto:
    """A plain decoder; `past` and `present` are patterns for the names of its cache."""
    nodes, weights = projections(tokens, width)
    inputs, outputs = [value(tokens, ["batch", "sequence_length"], INT64)], []
    for part in ("key", "value"):
        nodes.append(node("Concat", [past.format(part), part[0]], [present.format(part)], axis=1))
        inputs.append(value(past.format(part), ["batch", length, width]))
        outputs.append(value(present.format(part), ["batch", "total", width]))
    nodes += attend(present.format("key"), present.format("value"))
    logits = value("logits", ["batch", "sequence_length", 100])
    return model(nodes, inputs, [logits, *outputs], weights)


def mlp() -> ModelProto:
    """Make a plain network for cases that are about files, not graphs."""
    nodes, weights = layers("x", "y", 32, 2)
    return model(nodes, [value("x", [1, 32])], [value("y", [1, 32])], weights)


def matting() -> ModelProto:
    """A recurrent network whose exporter gave the frame and the state the same axis names."""
    nodes = [
        node("Conv", ["src", "k1"], ["half"], strides=[2, 2], pads=[1] * 4),
        node("Shape", ["half"], ["extent"]),
        node("Expand", ["r1i", "extent"], ["memory"]),
        node("Add", ["half", "memory"], ["r1o"]),
        node("Conv", ["r1o", "k2"], ["alpha"]),
    ]
    inputs = [
        value("src", ["batch_size", 3, "height", "width"]),
        value("r1i", ["batch_size", "channels", "height", "width"]),
    ]
    outputs = [value("alpha", [None] * 4), value("r1o", [None] * 4)]
    return model(nodes, inputs, outputs, [weight("k1", 16, 3, 3, 3), weight("k2", 1, 16, 1, 1)])


def scatter_decoder(capacity: int | str) -> ModelProto:
    """A decoder that writes one token into a cache that the caller has allocated."""
    nodes, weights = projections("tokens", 32)
    nodes.append(node("Expand", ["offset", "row"], ["slot"]))
    inputs, outputs = [value("tokens", [1, 1], INT64), value("offset", [1], INT64)], []
    for part in "kv":
        before, after = f"in_{part}_cache", f"out_{part}_cache"
        nodes.append(node("ScatterElements", [before, "slot", part], [after], axis=1))
        inputs.append(value(before, [1, capacity, 32]))
        outputs.append(value(after, [1, capacity, 32]))
    nodes += attend("out_k_cache", "out_v_cache")
    weights.append(constant("row", [1, 1, 32]))
    return model(nodes, inputs, [value("logits", [1, 1, 100]), *outputs], weights)


def with_filled_twin(folder: Path, net: ModelProto, **sizes: int) -> Path:
    """Write a decoder, and a twin whose dimensions are all fixed: at `sizes`, or else at 1."""
    path = write(folder / "model.onnx", net)
    for entry in net.graph.input:
        for axis in entry.type.tensor_type.shape.dim:
            axis.dim_value = axis.dim_value or sizes.get(axis.dim_param, 1)
    write(folder / "twin.onnx", net)
    return path


def pruned(name: str, rows: int, columns: int) -> Any:
    """A sparse matrix in which every tenth element is set."""
    places = np.arange(0, rows * columns, 10)
    values, indices = weight(name, places.size), constant(f"{name}_at", places)
    return helper.make_sparse_tensor(values, indices, [rows, columns])


def against_release(folder: Path, version: str) -> Path:
    """Write a config that installs an earlier onnxruntime, and a model that it can read."""
    old = {"adapter": "onnxruntime", "requirements": [f"onnxruntime=={version}"]}
    settings = {"only": ["onnxruntime", "old"], "implementations": {"old": old}}
    write(folder / "config.yaml", json.dumps(settings).encode())
    net = mlp()
    net.ir_version = 8
    return write(folder / "model.onnx", net)


@case("like-twin")
def lengths_of_fixed_padding(folder: Path) -> Path:
    """The frames are padded to a fixed 400, so `lengths` means 400 although no axis is free."""
    nodes, weights = recurrent("LSTM", "by_time", "lengths", "state", 64)
    nodes.insert(0, node("Transpose", ["frames"], ["by_time"], perm=[1, 0, 2]))
    inputs = [value("frames", [1, 400, 64]), value("lengths", [1], INT64)]
    net = model(nodes, inputs, [value("state", [1, 1, 128])], weights)
    return with_twin(folder, net, lengths=[400])


@case("like-twin", "--dim time=400 --dim batch=1")
def lengths_of_time_major_input(folder: Path) -> Path:
    """Time is the first axis, as in ONNX's own layout, so `x_lengths` is not the batch size."""
    nodes, weights = recurrent("GRU", "x", "x_lengths", "state", 40)
    inputs = [value("x", ["time", "batch", 40]), value("x_lengths", ["batch"], INT32)]
    net = model(nodes, inputs, [value("state", [1, "batch", 128])], weights)
    return with_twin(folder, net, x_lengths=[400])


@case("like-twin-or-flagged")
def sample_rate_picks_a_branch(folder: Path) -> Path:
    """A streaming detector runs its main network only when `sr` is 16000."""
    arms = {
        "then_branch": branch("fed", "wide", 256, 12),
        "else_branch": branch("fed", "thin", 256, 1),
    }
    nodes = [
        node("Add", ["chunk", "state"], ["fed"]),
        node("Equal", ["sr", "usual_rate"], ["is_usual"]),
        node("If", ["is_usual"], ["next_state"], **arms),
        node("ReduceMean", ["next_state"], ["speech"]),
    ]
    inputs = [value("chunk", [32, 256]), value("state", [32, 256]), value("sr", [], INT64)]
    outputs = [value("speech", [1, 1]), value("next_state", [32, 256])]
    net = model(nodes, inputs, outputs, [constant("usual_rate", 16000)])
    return with_twin(folder, net, sr=16000)


@case("like-twin-or-flagged")
def loop_count_input(folder: Path) -> Path:
    """The input `steps` is a Loop's trip count, so the time is whatever that value makes it."""
    inner, weights = layers("before", "after", 256, 2)
    flags = [value(name, [], TensorProto.BOOL) for name in ("go", "again")]
    body = helper.make_graph(
        [*inner, node("Identity", ["go"], ["again"])],
        "denoise",
        [value("index", [], INT64), flags[0], value("before", [32, 256])],
        [flags[1], value("after", [32, 256])],
    )
    nodes = [node("Loop", ["steps", "", "noise"], ["sample"], body=body)]
    inputs = [value("noise", [32, 256]), value("steps", [], INT64)]
    net = model(nodes, inputs, [value("sample", [32, 256])], weights)
    return with_twin(folder, net, steps=20)


@case("like-twin-or-flagged")
def drawn_downsample_ratio(folder: Path) -> Path:
    """The float `downsample_ratio` scales the picture, so a drawn value sets the work by chance."""
    nodes = [
        node("Concat", ["kept", "downsample_ratio", "downsample_ratio"], ["factors"], axis=0),
        node("Resize", ["src", "", "factors"], ["small"]),
        node("Conv", ["small", "k1"], ["a"], pads=[1] * 4),
        node("Conv", ["a", "k2"], ["alpha"], pads=[1] * 4),
    ]
    inputs = [value("src", [1, 3, 256, 256]), value("downsample_ratio", [1])]
    weights = [weight("k1", 32, 3, 3, 3), weight("k2", 16, 32, 3, 3)]
    weights.append(constant("kept", [1, 1], np.float32))
    net = model(nodes, inputs, [value("alpha", [1, 16, "h", "w"])], weights)
    return with_twin(folder, net, downsample_ratio=[1])


@case("like-twin", "--dim batch_size=1")
def timestep_axis_named_steps(folder: Path) -> Path:
    """`timestep` has one value for each picture; a longer one silently widens the batch."""
    nodes = [
        node("Shape", ["sample"], ["pictures"], end=1),
        node("Expand", ["timestep", "pictures"], ["each"]),
        node("Reshape", ["each", "column"], ["when"]),
        node("Conv", ["sample", "k1"], ["a"], pads=[1] * 4),
        node("Add", ["a", "when"], ["b"]),
        node("Conv", ["b", "k2"], ["out_sample"], pads=[1] * 4),
    ]
    shape = ["batch_size", 4, 32, 32]
    inputs = [value("sample", shape), value("timestep", ["steps"])]
    weights = [weight("k1", 32, 4, 3, 3), weight("k2", 4, 32, 3, 3)]
    weights.append(constant("column", [-1, 1, 1, 1]))
    net = model(nodes, inputs, [value("out_sample", shape)], weights)
    return with_twin(folder, net, timestep=[0.5])


@case("not-trusted", implementation="onnx_ir")
def sparse_initializer_dropped(folder: Path) -> Path:
    """Nearly all weights are in a sparse initializer, which onnx-ir neither keeps nor saves."""
    nodes = [node("Gemm", ["x", "w", "bias"], ["y"])]
    net = model(nodes, [value("x", [1, 1024])], [value("y", [1, 1024])], [weight("bias", 1024)])
    net.graph.sparse_initializer.append(pruned("w", 1024, 1024))
    return write(folder / "model.onnx", net)


@case("no-false-alarm")
def ranked_near_ties(folder: Path) -> Path:
    """A detector ranks scores that differ in their last bits, so correct runtimes swap a few."""
    nodes = [
        node("Conv", ["images", "k1"], ["a"], pads=[1] * 4),
        node("BatchNormalization", ["a", "gain", "shift", "mean", "spread"], ["b"]),
        node("Relu", ["b"], ["c"]),
        node("Conv", ["c", "k2", "prior"], ["logits"], pads=[1] * 4),
        node("Sigmoid", ["logits"], ["chances"]),
        node("Flatten", ["chances"], ["flat"]),
        node("TopK", ["flat", "k"], ["scores", "anchors"]),
    ]
    weights = [weight("k1", 16, 3, 3, 3), weight("k2", 4, 16, 3, 3, scale=0.02)]
    weights += [weight("shift", 16), weight("mean", 16), constant("k", [3000])]
    weights += [constant(name, [1.3] * 16, np.float32) for name in ("gain", "spread")]
    weights.append(constant("prior", [-4] * 4, np.float32))
    outputs = [value("scores", [1, 3000]), value("anchors", [1, 3000], INT64)]
    net = model(nodes, [value("images", [1, 3, 160, 160])], outputs, weights)
    return write(folder / "model.onnx", net)


@case("runs")
def image_size_as_floats(folder: Path) -> Path:
    """The floats `orig_im_size` are cast to a Resize's sizes, so they must be 1 or more."""
    nodes = [
        node("Conv", ["image_embeddings", "kernel"], ["low_res_masks"]),
        node("Cast", ["orig_im_size"], ["sides"], to=INT64),
        node("Concat", ["leading", "sides"], ["sizes"], axis=0),
        node("Resize", ["low_res_masks", "", "", "sizes"], ["masks"], mode="linear"),
    ]
    inputs = [value("image_embeddings", [1, 8, 32, 32]), value("orig_im_size", [2])]
    outputs = [value("masks", [1, 4, "h", "w"]), value("low_res_masks", [1, 4, 32, 32])]
    weights = [weight("kernel", 4, 8, 1, 1), constant("leading", [1, 4])]
    return with_twin(folder, model(nodes, inputs, outputs, weights), orig_im_size=[480, 640])


@case("decodes")
def decoder_takes_its_lengths(folder: Path) -> Path:
    """There is no mask: `total_seq_len` counts all tokens so far, and `past_seq_len` one fewer."""
    nodes = [
        node("Reshape", ["past_seq_len", "flat"], ["last_index"]),
        node("Identity", ["total_seq_len"], ["total"]),
    ]
    extra = [value("past_seq_len", ["batch_size", 1], INT32), value("total_seq_len", [], INT32)]
    net = grouped_decoder(32, 32, (nodes, [constant("flat", [-1])]), extra)
    return write(folder / "model.onnx", net)


@case("runs")
def allocated_cache_of_free_size(folder: Path) -> Path:
    """The cache is written in place at `offset`. Its length is free, but it never grows."""
    return write(folder / "model.onnx", scatter_decoder("max_len"))


@case("like-twin", "--dim past_sequence_length=2048")
def step_at_long_context(folder: Path) -> Path:
    """The user wants the time of a one-token step with 2,048 tokens in the cache."""
    names = ("input_ids", "past_key_values.0.{}", "present.0.{}", "past_sequence_length")
    return with_filled_twin(folder, growing_decoder(256, *names), past_sequence_length=2048)


@case("runs", "--inputs {folder}/inputs.npz")
def one_axis_name_two_sizes(folder: Path) -> Path:
    """Real inputs give `height` two sizes. onnxruntime does not bind such names, and runs it."""
    path = write(folder / "model.onnx", matting())
    state = np.zeros((1, 16, 48, 64), np.float32)
    np.savez(folder / "inputs.npz", src=drawn("src", 1, 3, 96, 128), r1i=state)
    return path


@case("runs")
def bfloat16_input(folder: Path) -> Path:
    """The input is bfloat16, which onnxruntime takes as an OrtValue made from 16-bit words."""
    nodes, weights = layers("wide", "y", 32, 2)
    nodes.insert(0, node("Cast", ["x"], ["wide"], to=FLOAT))
    inputs = [value("x", [4, 32], TensorProto.BFLOAT16)]
    return write(folder / "model.onnx", model(nodes, inputs, [value("y", [4, 32])], weights))


@case("runs-or-refused", "--inputs {folder}/test_data_set_0", mentions=".npz")
def test_data_folder(folder: Path) -> Path:
    """The real inputs are a folder with input_0.pb, as in the model zoo. The folder does exist."""
    write(folder / "test_data_set_0" / "input_0.pb", weight("x", 1, 32))
    return write(folder / "model.onnx", mlp())


@case("explained", "--configfile {folder}/config.yaml", implementation="old", mentions="numpy")
def release_built_for_numpy_1(folder: Path) -> Path:
    """onnxruntime 1.17.1 cannot be imported beside NumPy 2. This case needs the package index."""
    return against_release(folder, "1.17.1")


def main() -> None:
    """Write every case and cases.json."""
    parser = argparse.ArgumentParser(description="Write small ONNX test cases.")
    parser.add_argument("output", type=Path, help="folder to write the cases into")
    output: Path = parser.parse_args().output
    listing = []
    for build, details in CASES:
        folder = output / build.__name__
        if folder.exists():
            shutil.rmtree(folder)
        entry = {"name": build.__name__, "model": build(folder).relative_to(output).as_posix()}
        if (folder / "twin.onnx").exists():
            entry["twin"] = f"{build.__name__}/twin.onnx"
        listing.append({**entry, **details, "why": " ".join((build.__doc__ or "").split())})
    (output / "cases.json").write_text(json.dumps(listing, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

"""Read a model, change it, cut a part out of it, and write it. Its data files are left alone."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping, Sequence

import onnx
import onnx.inliner
from onnx import GraphProto, ModelProto, NodeProto, helper

from onnxbench.errors import Refused
from onnxbench.graph import walk
from onnxbench.graph.signature import Array

MAX_NODES = 1_000_000


def read(path: str) -> ModelProto:
    return onnx.load(path, format="protobuf", load_external_data=False)


def write(model: ModelProto, path: str) -> None:
    """Write the model as it is. `onnx.save` would write to the data files too."""
    with open(path, "wb") as file:
        file.write(model.SerializeToString())


def inlined(model: ModelProto, path: str) -> ModelProto:
    """Return the model with each call of its functions replaced by the function's body."""

    def called(nodes: Iterable[NodeProto]) -> list[tuple[str, str, str]]:
        return [(node.domain, node.op_type, node.overload) for node in walk.nodes(nodes)]

    calls = {(f.domain, f.name, f.overload): called(f.node) for f in model.functions}
    nodes: dict[tuple[str, str, str], int] = {}
    try:
        for key in graphlib.TopologicalSorter(calls).static_order():
            nodes[key] = 1 + sum(nodes[inner] for inner in calls.get(key, ()))
    except graphlib.CycleError as error:
        raise Refused(
            f"{path}: its function '{error.args[1][0][1]}' calls itself, which ONNX forbids. "
            "Export the model again."
        ) from None
    if sum(nodes.get(key, 1) for key in called(model.graph.node)) > MAX_NODES:
        raise Refused(
            f"{path} has over {MAX_NODES:,} nodes with its functions inlined, which is the limit."
        )
    try:
        return onnx.inliner.inline_local_functions(model) if calls else model
    except (RuntimeError, ValueError, onnx.checker.ValidationError):
        return model  # the runtimes will say what is wrong with it


def rename_values(top: GraphProto, names: Mapping[str, str]) -> None:
    """Rename values in a graph and its subgraphs. A value that `names` lacks keeps its name."""
    for graph in walk.graphs(top):
        for node in graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
            node.output[:] = [names.get(name, name) for name in node.output]
        for value in (*graph.input, *graph.output, *graph.value_info):
            value.name = names.get(value.name, value.name)
        for tensor in (*graph.initializer, *(each.values for each in graph.sparse_initializer)):
            tensor.name = names.get(tensor.name, tensor.name)


def add_outputs(graph: GraphProto, names: Iterable[str]) -> list[str]:
    """Make these values outputs. Returns those that were neither inputs nor outputs before."""
    given = {value.name for value in (*graph.input, *graph.output)}
    added = [name for name in names if name not in given]
    graph.output.extend(map(helper.make_empty_tensor_value_info, added))
    return added


def cut(
    whole: ModelProto,
    nodes: Sequence[NodeProto],
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Array],
    constants: Mapping[str, Array],
) -> ModelProto:
    """Return a model of these nodes of `whole`, with `constants` and the weights that they read.

    Its inputs and outputs get the types and shapes of the arrays that are given for them.
    """

    def declared(arrays: Mapping[str, Array]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ]

    used = {name for node in nodes for name in walk.reads(node)}
    weights = [tensor for tensor in whole.graph.initializer if tensor.name in used]
    weights += [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    sparse = [tensor for tensor in whole.graph.sparse_initializer if tensor.values.name in used]
    return helper.make_model(
        helper.make_graph(
            nodes, "region", declared(inputs), declared(outputs), weights, sparse_initializer=sparse
        ),
        opset_imports=whole.opset_import,
        functions=whole.functions,
        ir_version=max(whole.ir_version, 4),  # before that, weights had to be inputs too
    )

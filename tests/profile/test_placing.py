"""Kernels, named as each runtime names them, land on the nodes that they compute."""

import onnx.parser
import pytest

from onnxbench.benchmarks.profile import placing, staging
from onnxbench.benchmarks.profile.graph import node_name, tensor_name
from onnxbench.graph import walk

BLOCK = """
    p = MatMul(x, w)
    b = Add(p, bias)
    d = Div(b, bias)
    e = Erf(d)
    g = Mul(b, e)
    q = MatMul(g, w)
    y = Add(q, x)
"""
BRANCH = """
    a = Exp(x)
    y = If(flag) <
        then_branch = yes () => (float[2, 2] r) { s = Sin(a) r = MatMul(s, w) },
        else_branch = no () => (float[2, 2] r) { r = Cos(a) }>
"""


def parsed(body):
    return onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 21]>
        g (float[2, 2] x, bool flag) => (float[2, 2] y)
        <float[2, 2] w = {{1, 2, 3, 4}}, float[2] bias = {{1, 2}}> {{ {body} }}""")


def kernel(name, **more):
    names = [node_name(name) + ".suffix" if isinstance(name, int) else name]
    return {"names": names, "operator": "Any", "duration_ns": 1.0, **more}


def placed(body, *kernels):
    """The first output of each node in each group, and how many kernels the group has."""
    nodes = staging.Renamed(parsed(body)).nodes
    found = placing.place(nodes, list(kernels))
    return {"".join(nodes[n]["name"] for n in numbers): len(held) for numbers, held in found}


def test_a_product_named_after_its_bias_is_not_booked_to_the_bias_alone():
    kernels = [kernel(0), kernel(1, product=True), kernel(3), kernel(5), kernel(6, product=True)]
    assert placed(BLOCK, *kernels) == {"pb": 2, "deg": 1, "qy": 2}


def test_a_fusion_with_a_new_name_is_found_by_its_tensors():
    p, g, q = (tensor_name(number, 0) for number in (0, 4, 5))
    kernels = [
        kernel(0, product=True, inputs=["x", "w"], outputs=[p]),
        kernel("BiasGelu", inputs=[p, "bias"], outputs=[g]),
        kernel(5, product=True, inputs=[g, "w"], outputs=[q]),
        kernel("anything", inputs=[q, "x"], outputs=["y"]),
    ]
    assert placed(BLOCK, *kernels) == {"p": 1, "bdeg": 1, "q": 1, "y": 1}


def test_an_added_conversion_goes_to_the_node_that_needs_it():
    a = tensor_name(0, 0)
    kernels = [
        kernel(0, inputs=["x"], outputs=[a]),
        kernel(f"Cast_{a}", inputs=[a], outputs=["wide"]),
        kernel("Reorder", inputs=["wide"], outputs=["blocked"]),
        kernel(1, inputs=["blocked"], outputs=["y"]),
        kernel("from nowhere"),
    ]
    assert placed("a = Exp(x) y = Sin(a)", *kernels) == {"a": 1, "y": 3}


@pytest.mark.parametrize(
    ("inner", "apart", "groups"),
    [
        ([], False, {"a": 1, "srry": 1}),
        ([1], False, {"a": 1, "srry": 2}),  # one node was moved out of the subgraph
        ([1, 2], True, {"a": 1, "s": 1, "r": 1, "y": 1}),
    ],
)
def test_a_subgraph_is_split_only_if_its_inside_was_timed(inner, apart, groups):
    kernels = [kernel(0), *map(kernel, inner), kernel(4, without_subgraphs=apart)]
    assert placed(BRANCH, *kernels) == groups


def test_renaming_keeps_scopes_and_can_be_undone():
    model = parsed(BRANCH)
    model.graph.node.reverse()
    original = model.SerializeToString()
    renamed = staging.Renamed(model)
    assert [node["operator"] for node in renamed.nodes] == ["Exp", "Sin", "MatMul", "Cos", "If"]
    assert tensor_name(0, 0) in renamed.nodes[-1]["inputs"]
    staging.restore(model.graph, renamed.originals)
    for graph in (model.graph, *walk.subgraphs(model.graph.node[0])):
        for node in graph.node:
            node.ClearField("name")
    assert model.SerializeToString() == original

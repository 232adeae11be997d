"""Which outputs list items that the model selects, such as a detector's boxes."""

from __future__ import annotations

from onnxbench.contracts.reference import Detections
from onnxbench.graph import origins
from onnxbench.graph.flat import FlatNode, Graph
from onnxbench.graph.folding import Evaluator
from onnxbench.graph.signature import Value

_COUNTING = {"NonMaxSuppression", "NonZero", "Compress"}
_KEEP_ITEMS = origins.POINTWISE | {"Mod", "ArgMax", "Softmax", "TopK", *_COUNTING}


def _behind_floats(graph: Graph, inputs: list[Value]) -> set[str]:
    """Return the values that depend on floats. NonZero also serves to count up to a length."""
    found = {value.name for value in inputs if value.is_float}
    for node in graph.nodes:
        reads = (name in found for p, name in enumerate(node.inputs) if node.reads_values(p))
        if node.is_layer or any(reads):
            found.update(filter(None, node.outputs))
    return found


def _listing(graph: Graph, selector: FlatNode) -> set[str]:
    """Return the model's outputs that hold what this node selected."""

    def through(node: FlatNode, position: int) -> bool:
        if selector.op == "NonMaxSuppression":  # a head for masks may follow it
            return node.reads_values(position) and not node.op.startswith("Scatter")
        return node.op in _KEEP_ITEMS

    reached = set(selector.outputs)
    for name in filter(None, selector.outputs):
        for node, position in graph.uses(name, through):
            reached.update(node.outputs if through(node, position) else ())
    return reached.intersection(graph.outputs)


def _counted_axis(evaluator: Evaluator, output: Value, shape: list[int | None]) -> int | None:
    """Return the axis whose size does not follow from the inputs' shapes."""
    unsized = [axis for axis in range(len(shape)) if evaluator.size(output.name, axis) is None]
    free = [axis for axis in unsized if axis in output.free_axes()] or unsized
    return next((axis for axis in free if shape[axis] != 1), free[-1] if free else None)


def _ranked_axis(evaluator: Evaluator, top: FlatNode, shape: list[int | None]) -> int | None:
    count = evaluator.size(top.outputs[0], top.attribute("axis", -1))
    found = [axis for axis, size in enumerate(shape) if count and size == count]
    return next((axis for axis in found if axis), found[0] if found else None)


def find(
    evaluator: Evaluator,
    inputs: list[Value],
    outputs: list[Value],
    shapes: dict[str, list[int | None]],
) -> dict[str, Detections]:
    """Return the detections in those of the outputs that have a shape in `shapes`."""
    graph, found = evaluator.graph, dict[str, Detections]()
    floats = _behind_floats(graph, inputs)
    selectors = [
        node
        for node in graph.nodes
        if node.op in (*_COUNTING, "TopK") and floats.intersection(node.inputs)
    ]
    # The last selection decides how many items there are.
    for selector in reversed(selectors):
        listing = _listing(graph, selector) - set(found)
        axes: dict[str, Detections] = {}
        for output in (each for each in outputs if each.name in listing and each.name in shapes):
            shape = shapes[output.name]
            axis = _ranked_axis(evaluator, selector, shape) if selector.op == "TopK" else None
            is_counted = axis is None
            if is_counted:
                axis = _counted_axis(evaluator, output, shape)
            if axis is not None:
                group = f"{shape[axis]} items" if is_counted else selector.outputs[0]
                axes[output.name] = {"axis": axis, "group": group, "is_counted": is_counted}
        # In a classifier's top five, which have no boxes or other features, order is the answer.
        has_features = any(each["axis"] < len(shapes[name]) - 1 for name, each in axes.items())
        if selector.op != "TopK" or has_features:
            found |= axes
    return found

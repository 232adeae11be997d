"""NumPy: the function that a one-operator model stands for, where it has one."""

from __future__ import annotations

from onnxbench.adapters import Request, Unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from numpy.typing import NDArray

    Array = NDArray[Any]
    Function = Callable[..., Any]

_SAME_NAME = """
    Abs Add Ceil Cos Cosh Equal Exp Expm1 Floor Greater IsNaN Less Log Log1p MatMul Reciprocal Sign
    Sin Sinh Sqrt Tan Tanh Where
"""
_FUNCTIONS = {
    **{op: op.lower() for op in _SAME_NAME.split()},
    **{f"A{name}": f"arc{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    **{op: f"logical_{op.lower()}" for op in ("And", "Not", "Or", "Xor")},
    **{f"Bitwise{op}": f"bitwise_{op.lower()}" for op in ("And", "Not", "Or", "Xor")},
    "Sub": "subtract",
    "Mul": "multiply",
    "Div": "divide",
    "Pow": "power",
    "Neg": "negative",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "Round": "rint",
    "Max": "maximum",
    "Min": "minimum",
    "Sum": "add",
    "Identity": "copy",
}
_REDUCTIONS = {"Sum": "add", "Prod": "multiply", "Max": "maximum", "Min": "minimum"}


def _reduction(
    op: str, dtype: object, attributes: Mapping[str, Array], axes: list[int]
) -> Function:
    import numpy

    keep = bool(attributes.get("keepdims", True))
    axis = tuple(axes) or None
    if op == "Mean":
        return lambda x: x.mean(axis, keepdims=keep)
    reduce = getattr(numpy, _REDUCTIONS[op]).reduce
    return lambda x: reduce(x, axis, dtype, keepdims=keep)


def _function(
    request: Request, attributes: Mapping[str, Array], constants: list[Array | None]
) -> tuple[Function, int] | None:
    """Return the NumPy function, and how many of the node's inputs it takes.

    The other inputs are bound into the function.
    """
    import numpy

    op, dtype, count = (
        str(request.operator),
        numpy.dtype(request.outputs[0]["dtype"]),
        len(constants),
    )
    whole = {name: int(a.item()) for name, a in attributes.items() if a.dtype == int and not a.ndim}
    steering = [a.reshape(-1).tolist() for a in constants[1:] if a is not None]
    is_steered = len(steering) == count - 1
    if op in ("Div", "ReduceMean") and dtype.kind != "f":
        return None  # ONNX truncates, and NumPy does not
    if op in _FUNCTIONS:
        function = getattr(numpy, _FUNCTIONS[op])
        return (function, count) if count == getattr(function, "nin", count) else None
    if op.startswith("Reduce") and op[6:] in (*_REDUCTIONS, "Mean") and is_steered:
        axes = attributes["axes"].tolist() if "axes" in attributes else next(iter(steering), [])
        does_nothing = whole.get("noop_with_empty_axes") and not axes
        return None if does_nothing else (_reduction(op[6:], dtype, attributes, axes), 1)
    if op in ("ArgMax", "ArgMin") and not whole.get("select_last_index"):
        find, keep = getattr(numpy.ndarray, op.lower()), bool(whole.get("keepdims", 1))
        axis = whole.get("axis", 0)
        return lambda x: find(x, axis, keepdims=keep), 1
    if op in ("CumSum", "CumProd") and is_steered and not any(whole.values()):
        accumulate, axis = getattr(numpy.ndarray, op.lower()), steering[0][0]
        return lambda x: accumulate(x, axis, dtype), 1
    if op == "Gemm" and all(attributes.get(name, 1) == 1 for name in ("alpha", "beta")):
        turn_a, turn_b = whole.get("transA"), whole.get("transB")

        def gemm(a: Array, b: Array, c: Array | None = None) -> Array:
            product: Array = numpy.matmul(a.T if turn_a else a, b.T if turn_b else b)
            return product if c is None else numpy.add(product, c, product)

        return gemm, count
    order, axis = attributes.get("perm"), whole.get("axis", 0)
    is_left = attributes.get("direction") == "LEFT"
    others: dict[str, Function | None] = {
        "Relu": lambda x: numpy.maximum(x, 0),
        "Cast": lambda x: x.astype(dtype),
        "Clip": numpy.clip if count == 3 else None,
        "IsInf": numpy.isinf if all(whole.values()) else None,
        "Mod": numpy.fmod if whole.get("fmod") else numpy.mod,
        "BitShift": numpy.left_shift if is_left else numpy.right_shift,
        "Transpose": lambda x: x.transpose(order).copy(),  # a view would do no work
        "Concat": lambda *arrays: numpy.concatenate(arrays, axis),
        "Gather": lambda x, indices: x.take(indices, axis),
    }
    function = others.get(op)
    return (function, count) if function else None


class Session:
    def __init__(self, function: Function, names: list[str], constants: dict[str, Array]) -> None:
        """Spell out the usual numbers of arguments, so that no loop of ours is timed."""
        first, second = names[0], names[-1]
        if len(names) == 1:
            self.run = lambda feeds: [function(feeds[first])]
        elif len(names) == 2 and not constants:
            self.run = lambda feeds: [function(feeds[first], feeds[second])]
        else:
            self.run = lambda feeds: [function(*map({**constants, **feeds}.get, names))]


class Adapter:
    modules = ("numpy",)
    benchmarks = ("kernels",)

    def __init__(self, options: Mapping[str, object]) -> None:
        import numpy

        self.load = numpy.load

    def open(self, path: str, request: Request) -> Session:
        """Open the `operator.npz` that `kernels` writes beside each model."""
        import os

        if not request.operator:
            raise Unsupported("NumPy stands in for the one-operator models of `kernels` only")
        for each in (*request.inputs, *request.outputs):
            if each["dtype"] in ("bfloat16", "int4", "uint4", "float4_e2m1fn"):
                raise Unsupported(f"NumPy has no {each['dtype']}")
        with self.load(os.path.join(os.path.dirname(path), "operator.npz")) as stored:
            names = stored["inputs"].tolist()
            constants = {name: stored[name] for name in names if name in stored}
            attributes = {key[10:]: stored[key] for key in stored if key.startswith("attribute.")}
        found = _function(request, attributes, [constants.get(name) for name in names])
        if not found:
            raise Unsupported("NumPy has no function for this operator, in this form")
        return Session(found[0], names[: found[1]], constants)

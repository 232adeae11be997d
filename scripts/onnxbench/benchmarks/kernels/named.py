"""The operators that a name alone is enough for, and the values that each is defined on."""

from __future__ import annotations

from onnxbench.benchmarks.kernels.case import Attribute

_ELEMENTWISE = """
    Abs Acos Acosh Add Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
    Cast Ceil Clip Cos Cosh Div Erf Exp Expm1 Floor Identity Log Log1p Max Mean Min Mod Mul Neg Pow
    Reciprocal Round Sign Sin Sinh Sqrt Sub Sum Tan Where
    Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual And Not Or Xor
    Celu Elu GeGLU Gelu HardSigmoid HardSwish LeakyRelu Mish PRelu Relu Selu Shrink Sigmoid Softplus
    Softsign SwiGLU Swish Tanh ThresholdedRelu
"""
_ALONG_AN_AXIS = """
    ArgMax ArgMin CumProd CumSum Hardmax LogCumSumExp LogSoftmax Softmax ReduceL1 ReduceL2
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
"""
ELEMENTWISE = frozenset(_ELEMENTWISE.split())
BY_NAME = ELEMENTWISE | frozenset(_ALONG_AN_AXIS.split())

RANDOM = ("Random", "Bernoulli", "Multinomial")
"""How the names start of operators whose outputs no reference can match."""
SCALARS: dict[str, list[int]] = {"Clip": [1, 3], "CumSum": [0], "CumProd": [0]}
"""The constants that follow the first input."""

_POSITIVE = (0.01, 10.0)
_DIVISOR = (0.5, 4.0)
_DOMAINS = {
    **dict.fromkeys([("Log", 0), ("Log1p", 0), ("Sqrt", 0), ("Reciprocal", 0)], _POSITIVE),
    **dict.fromkeys([("Acos", 0), ("Asin", 0), ("Atanh", 0)], (-0.95, 0.95)),
    **dict.fromkeys([("Div", 1), ("Mod", 1), ("Pow", 0)], _DIVISOR),
    ("Acosh", 0): (1.05, 10.0),
    ("Tan", 0): (-1.4, 1.4),
    ("Pow", 1): (0.0, 3.0),
    ("BitShift", 1): (0.0, 3.0),
    # A sum of both signs can cancel, and then no tolerance fits it.
    **{(op, 0): (0.1, 2.0) for op in ("ReduceSum", "ReduceMean", "ReduceLogSum", "CumSum")},
    **{(op, 0): (0.8, 1.25) for op in ("ReduceProd", "CumProd")},
}


def domain(op: str, index: int) -> tuple[float, float]:
    """Bounds for an input, within which the result is defined and finite in every type."""
    return _DOMAINS.get((op, index), (-4.0, 4.0) if op in BY_NAME else (-1.0, 1.0))


def attributes(op: str, dtype: str) -> dict[str, Attribute]:
    """Those that the operator cannot do without."""
    if op == "Cast":
        return {"to": "float16" if dtype == "float32" else "float32"}
    if op == "Mod" and "float" in dtype:
        return {"fmod": 1}
    return {"direction": "LEFT"} if op == "BitShift" else {}

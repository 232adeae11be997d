"""The operators that a name alone is enough for."""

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
"""The prefixes of the names of random operators, whose outputs no reference can match."""
SCALARS: dict[str, list[int]] = {"Clip": [1, 3], "CumSum": [0], "CumProd": [0]}
"""The constants that follow the first input."""


def attributes(op: str, dtype: str) -> dict[str, Attribute]:
    """Return the attributes that the operator requires."""
    if op == "Cast":
        return {"to": "float16" if dtype == "float32" else "float32"}
    if op == "Mod" and "float" in dtype:
        return {"fmod": 1}
    return {"direction": "LEFT"} if op == "BitShift" else {}

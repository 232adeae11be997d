"""A strict test double of onnx-light-cpu 0.2. It has no kernel for Log."""

import enum
import math
from typing import NamedTuple

import numpy as np
from onnx import TensorProto
from onnx.reference.op_run import OpRun
from onnx_light.onnx import reference

__version__ = "0+double"
SimdLevel = enum.IntEnum("SimdLevel", "NONE SSE2 AVX AVX2 AVX512", start=0)


class RegisteredKernel(NamedTuple):
    domain: str
    op_type: str
    device: str
    kernel_name: str
    types: tuple
    since_version: int | None = None
    until_version: int | None = None


_FLOATS = ("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16")
# A contrib kernel is `Microsoft<Op>` only if a standard operator has its name.
_KERNELS = [
    ("ai.onnx", "Cast", "Cast", (*_FLOATS, "INT64", "INT4")),
    *(("ai.onnx", op, op, _FLOATS) for op in ("Exp", "Gemm", "MatMul")),
    ("ai.onnx", "NonZero", "NonZero", ("BOOL",)),
    ("com.microsoft", "BiasGelu", "BiasGelu", _FLOATS),
    ("com.microsoft", "Gelu", "MicrosoftGelu", _FLOATS),
]


class Gelu(OpRun):
    op_domain = "com.microsoft"

    def _run(self, x, bias=0, approximate=None):  # the evaluator adds the standard Gelu's default
        x = x + bias
        return ((x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2).astype(x.dtype),)


class BiasGelu(Gelu):
    pass


def registered_kernels(microsoft_implementation=None):
    return tuple(
        RegisteredKernel(domain, op, "CPU", f"onnx_light_cpu::{name}", types)
        for domain, op, name, types in _KERNELS
    )


def _paths(node):
    """Cast says when it hands over to the built-in kernel. NonZero does so without a word."""
    if node.op_type != "Cast":
        return []
    return ["Cast.builtin" if node.attribute[0].i == TensorProto.INT4 else "Cast.scalar"]


def register_kernels(*, microsoft_implementation=None):
    reference.contrib[:] = [Gelu, BiasGelu]
    for kernel in registered_kernels():
        key = kernel.domain.removeprefix("ai.onnx"), kernel.op_type
        reference.registered[key] = lambda node, name=kernel.kernel_name: [name, *_paths(node)]


def set_kernel_usage_recording(sess, enabled):
    assert sess.plan, "recording would slow the timed runs"
    sess.recording = enabled


def used_kernel_paths(sess):
    return list(sess.used[:1024])


def used_kernel_names(sess):
    return [name for name in used_kernel_paths(sess) if name.startswith("onnx_light_cpu::")]


def clear_used_kernel_names(sess):
    sess.used.clear()


def detect_simd_level():
    return SimdLevel.AVX2

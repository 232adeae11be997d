"""A strict test double of onnx-light-cpu 0.2. It has no kernel for Log."""

import enum

from onnx_light.onnx import reference

__version__ = "0+double"
SimdLevel = enum.IntEnum("SimdLevel", "NONE SSE2 AVX AVX2 AVX512", start=0)


def register_kernels(*, microsoft_implementation=None):
    reference.registered.update(("Exp", "Gemm", "MatMul"))


def set_kernel_usage_recording(sess, enabled):
    assert sess.plan, "recording would slow the timed runs"
    sess.recording = enabled


def used_kernel_names(sess):
    return list(sess.used[:1024])


def clear_used_kernel_names(sess):
    sess.used.clear()


def detect_simd_level():
    return SimdLevel.AVX2

"""Benchmarks of ONNX loaders and runtimes."""

from onnxbench.version import VERSION

__version__ = VERSION

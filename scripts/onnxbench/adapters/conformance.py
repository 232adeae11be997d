"""Makes mypy hold each built-in adapter to the protocols that it claims. Nothing runs this."""

from __future__ import annotations

from onnxbench.adapters import (
    numpy,
    onnx,
    onnx_ir,
    onnx_light,
    onnx_light_cpu,
    onnx_reference,
    onnxruntime,
    opencv,
    openvino,
    protocols,
    tract,
)

LOADERS: list[type[protocols.Loader]] = [onnx.Adapter, onnx_ir.Adapter, onnx_light.Adapter]
LAZY_LOADERS: list[type[protocols.LazyLoader]] = [onnx_ir.Adapter]
READ_FULLY: list[type[protocols.ReadsFully]] = [onnx_ir.Adapter, onnx_light.Adapter]
SERIALIZERS: list[type[protocols.Serializer]] = [onnx.Adapter, onnx_ir.Adapter, onnx_light.Adapter]
LOADERS_WITH_SETTINGS: list[type[protocols.LoaderWithSettings]] = [onnx_light.Adapter]

RUNTIMES: list[type[protocols.Runtime]] = [
    numpy.Adapter,
    onnx_light.Adapter,
    onnx_light_cpu.Adapter,
    onnx_reference.Adapter,
    onnxruntime.Adapter,
    opencv.Adapter,
    openvino.Adapter,
    tract.Adapter,
]
VERSIONED: list[type[protocols.Versioned]] = [onnx_light.Adapter, tract.Adapter]
CHECK_OPTIONS: list[type[protocols.ChecksOptions]] = [onnxruntime.Adapter, tract.Adapter]
IMPORT_RUNTIME: list[type[protocols.ImportsRuntime]] = [onnx_light.Adapter, onnx_light_cpu.Adapter]
TELL_OPTIMIZER: list[type[protocols.TellsOptimizer]] = [
    onnx_light.Adapter,
    onnxruntime.Adapter,
    opencv.Adapter,
    openvino.Adapter,
    tract.Adapter,
]
FALL_BACK: list[type[protocols.FallsBack]] = [tract.Adapter]
PROFILE: list[type[protocols.Profiles]] = [
    onnx_light.Adapter,
    onnxruntime.Adapter,
    openvino.Adapter,
    tract.Adapter,
]
TAKE_BFLOAT16: list[type[protocols.TakesBfloat16]] = [
    onnx_light.Adapter,
    onnx_reference.Adapter,
    onnxruntime.Adapter,
    openvino.Adapter,
]

RESET: list[type[protocols.Resets]] = [tract.Session]
STREAM: list[type[protocols.Streams]] = [tract.StreamingSession]
SESSIONS_WITH_SETTINGS: list[type[protocols.SessionWithSettings]] = [
    onnx_light.Session,
    onnx_light_cpu.Session,
    onnxruntime.Session,
    opencv.Session,
    openvino.Session,
    tract.Session,
    tract.StreamingSession,
]
SERVE_CLIENTS: list[type[protocols.ServesClients]] = [
    onnx_light.Session,
    onnxruntime.Session,
    openvino.Session,
    tract.Session,
]

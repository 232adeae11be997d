"""Name a file that is no ONNX model for what it is, and say how to get one from it."""

from __future__ import annotations

import re

_TF2ONNX = "Convert it with tf2onnx."
_OPTIMUM = "Export the model that these weights belong to, as with `optimum-cli export onnx`."
_SAVE = "Load it with onnx.load, and save it with onnx.save under a name that ends in .onnx."
# How the file begins, what it is then, and the remedy.
_BY_CONTENT = (
    (
        rb"....ORTM",
        "in onnxruntime's own .ort format",
        "Give the .onnx file that it was made from.",
    ),
    (rb"....TFL3", "a TensorFlow Lite model", _TF2ONNX),
    (rb"....ET\d\d", "an ExecuTorch program", "Export the model with torch.onnx.export."),
    (rb"GGUF", "a GGUF file of weights", _OPTIMUM),
    (rb'....\0\0\0\0\{"', "a safetensors file of weights", _OPTIMUM),
    (rb"\x89HDF", "an HDF5 file, as Keras writes", _TF2ONNX),
    (rb"\x93NUMPY", "a NumPy array", "Give it as --inputs, after the model."),
    (rb"ftrt|ptrt", "a TensorRT engine", "Give the .onnx file that it was built from."),
    (rb"PK\x03\x04.*\.pkl", "a PyTorch checkpoint", "Export it with torch.onnx.export."),
    (rb"PK\x03\x04.*\.npy", "an .npz file of arrays", "Give it as --inputs, after the model."),
    (rb"PK\x03\x04", "a zip archive", "Unpack it, and give the .onnx file if it holds one."),
    (
        rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar",
        "a compressed file or a tar archive (gzip or the like)",
        "Unpack it, and give the .onnx file.",
    ),
    (
        rb"\x80[\x02-\x05]",
        "a Python pickle",
        "Export the model with torch.onnx.export or skl2onnx.",
    ),
    (rb"\s*<\?xml.*<net\b", "an OpenVINO IR", "Give the .onnx file that it was converted from."),
    (rb"\s*<(!doctype|!DOCTYPE|html)", "a web page (HTML)", "Download the raw file, not its page."),
    (rb"\s*<?\s*ir_version\s*:", "in one of ONNX's text formats", _SAVE),
    (rb'\s*\{\s*"ir_?[vV]ersion"', "in ONNX's JSON format", _SAVE),
    (rb"\x08\x01\x12.*serve|\n.*Placeholder", "a TensorFlow graph", _TF2ONNX),
)
HEAD_BYTES = 1024


def explain(path: str, head: bytes) -> str:
    """Say why a file cannot be read as a model, given its first bytes in `head`."""
    for pattern, what, remedy in _BY_CONTENT:
        if re.match(pattern, head, re.DOTALL):
            return f"{path} is not an ONNX model in the binary format: it is {what}. {remedy}"
    return f"{path} is not an ONNX model. Give a file in ONNX's binary format."

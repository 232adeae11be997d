from onnx import inliner

from onnx_light.onnx import ModelProto


def inline_local_functions(model, convert_version=False):
    return ModelProto(inliner.inline_local_functions(model.inner, convert_version))

from onnx import numpy_helper


def to_array(tensor, base_dir=""):
    return numpy_helper.to_array(tensor, base_dir)

"""A strict test double of onnx-light 0.2: its documented signatures and surprises, on onnx."""

__version__ = "0+double"

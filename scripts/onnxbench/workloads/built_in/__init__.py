"""The models that onnxbench builds itself."""

"""One folder for each benchmark. `onnxbench.definition` says what a folder holds."""

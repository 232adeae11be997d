# onnxbench run --configfile config/example.yaml
# Any key may be left out. Paths start at this file. docs/config.md lists every key.

preset: smoke                  # smoke, default or full; the keys below are laid over it
samples: 6                     # fresh processes for each case; a verdict takes 6
seed: 42
run: [kernels, inference]      # of cold_start, load_save, session_init, kernels, inference

implementations:               # added to the built-in ones
  ort_old: {adapter: onnxruntime, requirements: ["onnxruntime==1.30.0"]}
  ort_plain: {adapter: onnxruntime, options: {graph_optimization: disabled}}
  # ort_mine: {adapter: onnxruntime, python: ../build/venv/bin/python}

models:
  wide_chain: {builder: gemm_chain, layers: 4, dim: 512, dims: {N: [1, 16]}}
  # mine: {path: models/mine.onnx, dims: {batch_size: 1, sequence_length: [32, 128]}}

benchmarks:
  kernels:
    ops: [Exp]
    sizes: [1024]
    threads: [1]
    implementations: [onnxruntime, ort_old]
    baseline: ort_old
  inference:
    models: [wide_chain]
    implementations: [onnxruntime, ort_plain, tract]

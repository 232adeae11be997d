# The implementations and models that every run knows. A preset is laid over this, and the user's
# config over both. Each benchmark keeps its own defaults, in scripts/onnxbench/benchmarks.
usual_baselines: {loader: onnx, runtime: onnxruntime}

implementations:
  onnx: {adapter: onnx}
  onnx_ir: {adapter: onnx_ir}
  onnx_light: {adapter: onnx_light, env: onnx_light, python_version: ">=3.12,<3.15"}
  onnx_light_cpu: {adapter: onnx_light_cpu, env: onnx_light_cpu, python_version: ">=3.12,<3.15"}
  onnxruntime: {adapter: onnxruntime}
  tract: {adapter: tract}
  numpy: {adapter: numpy}
  openvino: {adapter: openvino, env: openvino, enabled: false}
  opencv: {adapter: opencv, env: opencv, enabled: false}

models:
  gemm_chain: {builder: gemm_chain, layers: 40, dim: 1024}
  qwen3_float32: &qwen3
    builder: qwen3
    precision: float32
    layers: 4
    dim: 1024
    mlp: 3072
    vocabulary: 32000
    heads: 16
    kv_heads: 8
    head: 128
  qwen3_float16: {<<: *qwen3, precision: float16}
  qwen3_onnx_light: {builder: export, source: onnx_light}

# What every run starts from. A preset is laid over this, and the user's config over both.
seed: 42
samples: 6
threads: [1]
cache: [warm]
repeats: 0
timeout_s: 300
floor: true
control: true
together: false
fail_on_worse: false
retry_failed: false
materialize: false
run: [cold_start, load_save, session_init, kernels, inference]
loop: {warmup_calls: 1000, warmup_s: 0.03, measure_calls: 1000000, measure_s: 0.1}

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

benchmarks:
  cold_start:
    models: [gemm_chain]
    layouts: [single-file, 2-file]
    optimize: false
    prefill_tokens: 8
  load_save:
    models: [gemm_chain]
    layouts: [single-file, 2-file, multi-file]
    threads: [1, "<=2", "<=4"]
  session_init:
    models: [qwen3_float16, qwen3_float32, qwen3_onnx_light]
    optimize: false
    prefill_tokens: 8
  kernels:
    ops: [Exp, Log]
    sizes: [1024, 32767, 32768, 131072, 1048576]
    parallel_from: {Exp: 32768, Log: 131072}
    threads: ["<=4"]
  inference:
    models: [gemm_chain, qwen3_float32]
    threads: ["<=4"]
    prefill_tokens: 128
    decode_tokens: 16
  empty:
    sizes: [1]

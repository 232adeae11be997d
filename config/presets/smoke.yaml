# Shows that everything works. With two samples there are no intervals and no verdicts.
samples: 2
timeout_s: 120
loop: {warmup_calls: 20, warmup_s: 0.005, measure_calls: 2000, measure_s: 0.02}
models:
  gemm_chain: {layers: 8, dim: 128}
  qwen3_float16: &tiny {layers: 2, dim: 64, mlp: 128, vocabulary: 256, heads: 4, kv_heads: 2, head: 16}
  qwen3_float32: *tiny

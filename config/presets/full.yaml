# Every layout, size and thread count. docs/performance.md says what it needs.
samples: 10
timeout_s: 900
models:
  gemm_chain: {layers: 40, dim: 2048}

# Every layout, size and thread count. docs/performance.md gives its time, disk and memory.
samples: 10
timeout_s: 900
models:
  gemm_chain: {layers: 40, dim: 2048}

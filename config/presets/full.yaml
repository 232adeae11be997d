# Every layout, size and thread count. docs/performance.md gives its time, disk and memory.
samples: 10
timeout_s: 900
models:
  gemm_chain: {layers: 40, dim: 2048}
benchmarks:
  cold_start: {layouts: [single-file, 2-file, multi-file]}
  load_save: {threads: [1, 2, 3, 4, 8]}
  kernels:
    sizes: [1, 1024, 32767, 32768, 65535, 65536, 131071, 131072, 262144, 1048576, 4194304]
    threads: [1, "<=4"]
  inference: {threads: [1, "<=4"], prefill_tokens: 512, decode_tokens: 128}

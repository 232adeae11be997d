# Operator cases for the real wheels. Each takes another way through the adapters.
run: [kernels]
benchmarks:
  kernels:
    ops: [Tanh, Add, Softmax]
    sizes: [1024]
    cases:
      - {op: MatMul, inputs: [[8, 64], [64, 32]], constant: [1]}
      - {op: Gather, inputs: [[100, 32], [16]], constant: [0]}
      - {op: Gelu, domain: com.microsoft, inputs: [[8, 64]]}
      - {op: BiasGelu, inputs: [[8, 64], [64]], constant: [1]}
      - {op: NonZero, name: mask, inputs: [{shape: [32, 32], dtype: bool, density: 0.1}]}
      - {op: NonZero, name: floats, inputs: [{shape: [32, 32], density: 0.1}]}

# Each suite is a list of cases as the config writes them.
elementwise:
  # The activations of BERT-base at 128 tokens, and of its feed-forward layer.
  - &unary {op: Relu, inputs: [[T, D]], shapes: [{T: 128, D: 3072}]}
  - {<<: *unary, op: Sigmoid}
  - {<<: *unary, op: Tanh}
  - {<<: *unary, op: Erf}
  - {<<: *unary, op: Gelu}
  - {<<: *unary, op: HardSwish}
  - {<<: *unary, op: Exp}
  - {<<: *unary, op: Log}
  - {<<: *unary, op: Sqrt}
  - {<<: *unary, op: Sin}
  - {<<: *unary, op: Neg}
  - &binary {op: Add, inputs: [[T, D], [T, D]], shapes: [{T: 128, D: 768}]}
  - {<<: *binary, op: Mul}
  - {<<: *binary, op: Max}
  - {<<: *binary, op: Greater}
  - {<<: *binary, op: Add, name: bias, inputs: [[T, D], [D]], constant: [1]}
  - {<<: *binary, op: Sub, name: by row, inputs: [[T, D], [T, 1]]}
  - {<<: *binary, op: Div, name: by row, inputs: [[T, D], [T, 1]]}
  - {<<: *binary, op: Pow, name: square, inputs: [[T, D], {values: 2}]}
  - {<<: *binary, op: Where, inputs: [[T, D], [T, D], [T, D]]}

transformer:
  # BERT-base (768 wide, 12 heads) at 128 tokens, and Qwen3-0.6B (1024 wide) for a prompt and a step.
  - op: MatMul
    name: weights
    inputs: [[M, K], [K, N]]
    constant: [1]
    shapes:
      - {M: 128, K: 768, N: 768}
      - {M: 128, K: 768, N: 3072}
      - {M: 128, K: 3072, N: 768}
      - {M: 1, K: 1024, N: 3072}
  - op: MatMul
    name: attention
    inputs: [[H, M, K], [H, K, N]]
    shapes:
      - {H: 12, M: 128, K: 64, N: 128}
      - {H: 12, M: 128, K: 128, N: 64}
      - {H: 16, M: 1, K: 128, N: 1024}
  - op: Gemm
    name: linear
    inputs: [[M, K], [N, K], [N]]
    attributes: {transB: 1}
    constant: [1, 2]
    shapes: [{M: 128, K: 1024, N: 2048}]
  - op: MatMulNBits
    domain: com.microsoft
    name: 4 bits
    inputs: [[M, K], [N, K / 32, 16], [N, K / 32]]
    attributes: {K: K, N: N, bits: 4, block_size: 32}
    constant: [1, 2]
    shapes: [{M: 1, K: 1024, N: 3072}]
  - {op: Softmax, inputs: [[H, M, N]], shapes: [{H: 12, M: 128, N: 128}]}
  - &rows
    op: LayerNormalization
    name: weights
    inputs: [[T, D], [D], [D]]
    constant: [1, 2]
    shapes: [{T: 128, D: 768}]
  - {<<: *rows, op: RMSNormalization, inputs: [[T, D], [D]], constant: [1], shapes: [{T: 128, D: 1024}]}
  - {<<: *rows, op: ReduceMean, name: by row, inputs: [[T, D], {values: [-1]}], constant: []}
  - {<<: *rows, op: Add, name: bias, inputs: [[T, D], [D]], constant: [1]}
  - {op: Gelu, inputs: [[T, D]], shapes: &wide [{T: 128, D: 3072}]}
  - {op: Sigmoid, inputs: [[T, D]], shapes: *wide}
  - {op: Mul, inputs: [[T, D], [T, D]], shapes: *wide}
  - op: Transpose
    name: heads
    inputs: [[1, T, H, D]]
    attributes: {perm: [0, 2, 1, 3]}
    shapes: [{T: 128, H: 12, D: 64}]
  - op: Concat
    name: cache
    inputs: [[1, H, T, D], [1, H, 1, D]]
    attributes: {axis: 2}
    shapes: [{H: 8, T: 1024, D: 128}]

cnn:
  # ResNet-50 and MobileNetV2 on one image of 224 x 224. C channels go in, F come out, S is the side.
  - op: Conv
    name: 7x7 stride 2
    inputs: [[1, C, S, S], [F, C, 7, 7], [F]]
    attributes: {strides: [2, 2], pads: [3, 3, 3, 3]}
    constant: [1, 2]
    shapes: [{C: 3, F: 64, S: 224}]
  - op: Conv
    name: 3x3
    inputs: [[1, C, S, S], [F, C, 3, 3], [F]]
    attributes: {pads: [1, 1, 1, 1]}
    constant: [1, 2]
    shapes: [{C: 64, F: 64, S: 56}, {C: 256, F: 256, S: 14}, {C: 512, F: 512, S: 7}]
  - op: Conv
    name: 3x3 stride 2
    inputs: [[1, C, S, S], [F, C, 3, 3], [F]]
    attributes: {strides: [2, 2], pads: [1, 1, 1, 1]}
    constant: [1, 2]
    shapes: [{C: 128, F: 128, S: 56}]
  - op: Conv
    name: 1x1
    inputs: [[1, C, S, S], [F, C, 1, 1], [F]]
    constant: [1, 2]
    shapes: [{C: 64, F: 256, S: 56}, {C: 1024, F: 256, S: 14}]
  - op: Conv
    name: 3x3 depthwise
    inputs: [[1, C, S, S], [C, 1, 3, 3], [C]]
    attributes: {group: C, pads: [1, 1, 1, 1]}
    constant: [1, 2]
    shapes: [{C: 144, S: 56}, {C: 576, S: 14}]
  - op: BatchNormalization
    name: weights
    inputs: [[1, C, S, S], [C], [C], [C], [C]]
    constant: [1, 2, 3, 4]
    shapes: &stage [{C: 256, S: 56}]
  - {op: Relu, inputs: [[1, C, S, S]], shapes: *stage}
  - {op: Add, inputs: [[1, C, S, S], [1, C, S, S]], shapes: *stage}
  - {op: Clip, name: 0 to 6, inputs: [[1, C, S, S], {values: 0}, {values: 6}], shapes: [{C: 144, S: 56}]}
  - op: MaxPool
    name: 3x3 stride 2
    inputs: [[1, C, S, S]]
    attributes: {kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1]}
    shapes: [{C: 64, S: 112}]
  - {op: GlobalAveragePool, inputs: [[1, C, S, S]], shapes: [{C: 2048, S: 7}]}
  - op: Gemm
    name: linear
    inputs: [[M, K], [N, K], [N]]
    attributes: {transB: 1}
    constant: [1, 2]
    shapes: [{M: 1, K: 2048, N: 1000}]

# Did a change slow it down? Run it with `onnxbench run --configfile config/gate.yaml --margin 5`.
# For builds of your own, give each a wheel in `requirements`, or an interpreter in `python`.
implementations:
  base: {adapter: onnxruntime, requirements: ["onnxruntime==1.31.0"]}
  mine: {adapter: onnxruntime, requirements: ["onnxruntime==1.32.0"]}
only: [base, mine]
baseline: base
run: [kernels]
benchmarks:
  kernels: {ops: [Exp, Softmax], sizes: [65536]}
threads: 1
floor: false
control: false

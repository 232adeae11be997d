# The onnx-light adapters against the real release wheels.
name: onnx-light

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  ORT_DISABLE_TELEMETRY: "1"
  OPENVINO_TELEMETRY_OPTOUT: "1"
  # It also fails on any `unsupported`, `timed_out` or other failure that it does not list.
  REQUIRE_FIGURES: .github/onnx-light/require_figures.py

jobs:
  real-wheels:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13", "3.14"]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Run the smoke preset, which builds both environments itself
        run: make run PYTHON=python ARGS="--config preset=smoke"
      - name: Require figures from both libraries
        run: |
          python "$REQUIRE_FIGURES" results/summary.csv load_save:onnx_light \
            kernels:onnx_light kernels:onnx_light_cpu
      - name: Time operators, and require the accelerated kernel of each
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/onnxbench run --preset smoke --configfile .github/onnx-light/operators.yaml \
            --implementations onnxruntime,onnx_light,onnx_light_cpu --directory operators
          python "$REQUIRE_FIGURES" operators/results/summary.csv \
            kernels:onnx_light kernels:onnx_light_cpu
      - name: Profile a model, and serve it to several clients
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/onnxbench run --preset smoke --benchmarks profile,throughput \
            --implementations onnxruntime,onnx_light,onnx_light_cpu --directory serving
          python "$REQUIRE_FIGURES" serving/results/summary.csv \
            profile:onnx_light profile:onnx_light_cpu throughput:onnx_light throughput:onnx_light_cpu
      - name: Export onnx-light's own Qwen3, and require a figure for it
        if: ${{ !cancelled() }}
        run: |
          echo 'benchmarks: {session_init: {models: [qwen3_onnx_light]}}' > export.yaml
          .venv/bin/onnxbench run --preset smoke --benchmarks session_init \
            --implementations onnxruntime,onnx_light --configfile export.yaml --directory export
          for name in onnxruntime onnx_light; do
            grep --quiet "^session_init,qwen3_onnx_light,.*,$name,.*,ok," export/results/summary.csv
          done
          python "$REQUIRE_FIGURES" export/results/summary.csv
      - name: Run the contract suite
        if: ${{ !cancelled() }}
        run: |
          .venv/bin/python -m pip install -r envs/dev.txt -r envs/onnx_light_cpu.txt
          .venv/bin/python -c "import onnx_light.onnx.reference, onnx_light_cpu"
          .venv/bin/pytest tests/adapters/test_contract.py
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: smoke-${{ matrix.python }}
          path: |
            **/results/summary.csv
            **/results/report.html

# Measures afresh each night, and fails once for each new slowdown. See docs/ci.md.
name: Nightly benchmarks
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write

jobs:
  nightly:
    if: github.ref_name == github.event.repository.default_branch || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: OWNER/onnxbench@COMMIT
        with:
          arguments: --configfile bench/nightly.yaml
          history-branch: benchmark-history

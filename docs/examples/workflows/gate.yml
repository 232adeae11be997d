# Fails a pull request that is more than 5% slower than its base. See docs/ci.md.
name: Performance gate
on: pull_request

permissions:
  contents: read
  pull-requests: write

# An earlier push must not finish last and overwrite the comment.
concurrency:
  group: performance-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: {path: pr, fetch-depth: 2, persist-credentials: false}
      - name: Check out the commit that the pull request was merged into
        run: git -C pr worktree add --detach ../base HEAD^1
      - uses: OWNER/onnxbench@COMMIT
        with:
          arguments: --configfile pr/bench/gate.yaml --margin 5 --time-budget 900

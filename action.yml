name: onnxbench
description: Benchmark ONNX runtimes, then comment on the pull request or add the run to a history.

inputs:
  arguments:
    description: The arguments of `onnxbench run`, without --directory. Quotes group words, and no shell expands them.
    required: true
  name:
    description: Names the comment and the artifact. Give each job of a matrix its own.
    default: onnxbench
  history-branch:
    description: The branch that holds the history. If set, the run is added, and a new slowdown fails the job.
    default: ""
  label:
    description: The run's name in the history, best the commit of the library that was measured.
    default: ${{ github.sha }}

outputs:
  status:
    description: The exit status of `onnxbench run`.
    value: ${{ steps.measure.outputs.status }}
  results:
    description: The results folder.
    value: ${{ steps.prepare.outputs.work }}/results

# Inputs and event data reach the scripts only as variables, so they are never run as code.
runs:
  using: composite
  steps:
    # In a new folder, no sample is reused and no earlier summary.md can be posted.
    - id: prepare
      name: Make a working folder
      shell: bash
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/onnxbench-XXXXXX")
        echo "work=$work" >> "$GITHUB_OUTPUT"

    - id: install
      name: Install onnxbench
      shell: bash
      env:
        WORK: ${{ steps.prepare.outputs.work }}
      run: |
        python3 -I -m venv "$WORK/venv"
        "$WORK/venv/bin/pip" install --quiet -r "$GITHUB_ACTION_PATH/envs/workflow.txt" "$GITHUB_ACTION_PATH"

    - id: measure
      name: Measure
      shell: bash
      env:
        WORK: ${{ steps.prepare.outputs.work }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        status=0
        python3 -I -c 'import os, shlex, sys; os.execv(sys.argv[1], sys.argv[1:] + shlex.split(os.environ["ARGUMENTS"]))' \
          "$WORK/venv/bin/onnxbench" run --directory "$WORK" || status=$?
        if [[ $status != [014] || ! -f $WORK/results/manifest.json || ! -s $WORK/results/summary.md ]]; then
          echo "::error::onnxbench reached no outcome (exit status $status)."
          echo "status=$((status > 1 ? status : 2))" >> "$GITHUB_OUTPUT"
          exit 1
        fi
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - id: summarize
      name: Write the job's summary
      if: ${{ !cancelled() }}
      shell: bash
      env:
        WORK: ${{ steps.prepare.outputs.work }}
        MEASURED: ${{ steps.measure.outcome }}
        COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
      run: |
        summary=$WORK/results/summary.md
        {
          if [[ $MEASURED != success ]]; then
            printf '## onnxbench\n\n**The run did not finish, so there is no outcome.** Its log says why.\n'
          elif (($(wc -c < "$summary") > 60000)); then  # a comment may have 65,536 characters
            head -c 60000 "$summary" | LC_ALL=C sed '$d'
            printf '\n</details>\n\nThe rest is in report.html, in the artifact of the job.\n'
          else
            cat "$summary"
          fi
          printf '\nThis is for the commit %s. [Log and full report](%s)\n' "$COMMIT" \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
        } > "$WORK/comment.md"
        cat "$WORK/comment.md" >> "$GITHUB_STEP_SUMMARY"

    - id: comment
      name: Comment on the pull request
      if: ${{ !cancelled() && github.event_name == 'pull_request' }}
      shell: bash
      env:
        WORK: ${{ steps.prepare.outputs.work }}
        NAME: ${{ inputs.name }}
        NUMBER: ${{ github.event.pull_request.number }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        GH_TOKEN: ${{ github.token }}
      run: |
        if [[ $HEAD_REPOSITORY != "$GITHUB_REPOSITORY" ]]; then
          echo "::notice::A job for a fork may not comment. The outcome is in the job's summary."
          exit 0
        fi
        MARKER="<!-- onnxbench $(printf %s "$NAME" | git hash-object --stdin) -->"
        export MARKER
        { echo "$MARKER"; cat "$WORK/comment.md"; } > "$WORK/body.md"
        post() {
          local issues=repos/$GITHUB_REPOSITORY/issues ids
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq \
            '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id') || return
          if [[ -n $ids ]]; then
            gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$WORK/body.md"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$WORK/body.md"
          fi
        }
        post || echo "::warning::The comment could not be written. The job needs the permission pull-requests: write."

    - id: history
      name: Add the run to the history
      if: ${{ inputs.history-branch != '' }}
      shell: bash
      env:
        WORK: ${{ steps.prepare.outputs.work }}
        BRANCH: ${{ inputs.history-branch }}
        LABEL: ${{ inputs.label }}
        GH_TOKEN: ${{ github.token }}
      run: |
        if [[ $GITHUB_EVENT_NAME == pull_request* ]]; then
          echo "::error::The run of a pull request does not belong in the history. Leave out history-branch."
          exit 2
        fi
        remote=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY ref=refs/heads/$BRANCH store=$WORK/history
        git check-ref-format "$ref"
        in_store() {
          git -C "$store" -c credential.helper= -c 'credential.helper=!gh auth git-credential' \
            -c 'user.name=github-actions[bot]' -c 'user.email=github-actions[bot]@users.noreply.github.com' "$@"
        }
        # If another job pushes first, start again from what it pushed.
        for _ in 1 2 3 4 5; do
          rm -rf "$store"
          git init --quiet "$store"
          head=$(in_store ls-remote "$remote" "$ref")
          if [[ -n $head ]]; then
            in_store fetch --quiet --depth 1 "$remote" "$ref"
            in_store checkout --quiet --detach FETCH_HEAD
            if [[ ! -f $store/onnxbench-history.json ]]; then
              echo "::error::The branch exists, and holds no history. Name a new branch."
              exit 2
            fi
          fi
          status=0
          "$WORK/venv/bin/onnxbench" history "$store" --add "$WORK/results" --label="$LABEL" --fail-on-step \
            > "$WORK/history.txt" || status=$?
          ((status <= 1)) || exit "$status"
          in_store add --all
          in_store diff --cached --quiet || in_store commit --quiet --message "Add a run of $LABEL"
          # The push also records what has been announced, so it comes before the job fails.
          if in_store push --quiet "$remote" "HEAD:$ref"; then
            cat "$WORK/history.txt"
            { printf '\n## History\n\n'; sed 's/^/    /' "$WORK/history.txt"; } >> "$GITHUB_STEP_SUMMARY"
            exit "$status"
          fi
        done
        echo "::error::The history could not be pushed. The job needs the permission contents: write."
        exit 2

    - id: upload
      name: Upload the reports
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        if-no-files-found: ignore
        path: |
          ${{ steps.prepare.outputs.work }}/results
          ${{ steps.prepare.outputs.work }}/history/index.html
          ${{ steps.prepare.outputs.work }}/history/changes.csv

    - id: outcome
      name: End with the status of the run
      shell: bash
      env:
        STATUS: ${{ steps.measure.outputs.status }}
      run: exit "$STATUS"

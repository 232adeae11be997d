"""Run the shell steps of action.yml as GitHub would, with a local remote and a mock `gh`."""

import json
import os
import re
import subprocess
import sys

import yaml

from support.project import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_PYTHON = """#!/bin/sh
[ "$3" = venv ] || exec "$REAL_PYTHON" "$@"
mkdir -p "$4/bin" && cp "$MOCKS/pip" "$MOCKS/onnxbench" "$4/bin"
"""
_PIP = '#!/bin/sh\n[ -f "$4" ] && [ -f "$5/pyproject.toml" ] && exit "${PIP_STATUS:-0}"\n'
_ONNXBENCH = """#!/bin/sh
if [ "$1" = history ]; then
  "$REAL_PYTHON" -m onnxbench "$@"; status=$?
  if [ -f "$MOCKS/meanwhile" ]; then sh "$MOCKS/meanwhile"; rm "$MOCKS/meanwhile"; fi
  exit $status
fi
printf '%s\\n' "$@" "token: $GH_TOKEN" > "$MOCKS/arguments"
[ -d "$MOCKS/results" ] && cp -r "$MOCKS/results" "$3"
exit "${RUN_STATUS:-0}"
"""
_GH = """#!/bin/sh
set -e
[ -z "$READ_ONLY" ] && [ "$GH_TOKEN" = secret-token ] || exit 1
held=$MOCKS/comments.json
case "$*" in
  "api --paginate repos/owner/repo/issues/7/comments --jq "*) exec jq -r "$5" "$held" ;;
  "api --silent --method POST repos/owner/repo/issues/7/comments --field body=@"*)
    change='. + [{id: length, user: {login: "github-actions[bot]"}, body: $body}]' ;;
  "api --silent --method PATCH repos/owner/repo/issues/comments/"*)
    change=".[${5##*/}].body = \\$body" ;;
  *) exit 1 ;;
esac
jq --rawfile body "${7#body=@}" "$change" "$held" > "$held.new" && mv "$held.new" "$held"
"""


class Runner:
    def __init__(self, folder):
        self.folder, self.remote = folder, folder / "owner" / "repo"
        self.results, self.summary = folder / "results", folder / "step-summary.md"
        mocks = {"python3": _PYTHON, "pip": _PIP, "onnxbench": _ONNXBENCH, "gh": _GH}
        for name, text in mocks.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        (folder / "comments.json").write_text("[]")
        subprocess.run(["git", "init", "--quiet", "--bare", self.remote], check=True)

    @property
    def comments(self):
        return [each["body"] for each in json.loads((self.folder / "comments.json").read_text())]

    def run(self, inputs, event="pull_request", head="owner/repo", **variables):
        """Return the exit status of the first step that failed, or 0."""
        context = {
            "github.sha": "1234abc",
            "github.token": "secret-token",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.repo.full_name": head,
            "github.event.pull_request.head.sha || github.sha": "5678def",
        }

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context.get(found[1], ""), text)

        for name, declared in ACTION["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name) or filled(declared["default"])
        outputs, failure, self.log = self.folder / "outputs", 0, ""
        self.summary.write_text("")
        environment = {
            **os.environ,
            **dict.fromkeys(("MOCKS", "RUNNER_TEMP", "HOME"), str(self.folder)),
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "REAL_PYTHON": sys.executable,
            "GH_TOKEN": "",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": "owner/repo",
            "GITHUB_RUN_ID": "1",
            "GITHUB_SERVER_URL": self.folder.as_uri(),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            **variables,
        }
        for step in ACTION["runs"]["steps"]:
            conditions = {
                None: not failure,
                "${{ !cancelled() }}": True,
                "${{ !cancelled() && github.event_name == 'pull_request' }}": event
                == "pull_request",
                "${{ inputs.history-branch != '' }}": "history-branch" in inputs and not failure,
            }
            if "run" in step and conditions[step.get("if")]:
                outputs.write_text("")
                done = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    env=environment | {k: filled(v) for k, v in step.get("env", {}).items()},
                    cwd=self.folder,
                    capture_output=True,
                    text=True,
                )
                self.log += done.stdout + done.stderr
                failure = failure or done.returncode
                context[f"steps.{step['id']}.outcome"] = "failure" if done.returncode else "success"
                for name, _, value in (
                    line.partition("=") for line in outputs.read_text().splitlines()
                ):
                    context[f"steps.{step['id']}.outputs.{name}"] = value
        return failure

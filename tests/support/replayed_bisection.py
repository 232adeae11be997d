"""`onnxbench bisect` on a real repository, with made-up samples in place of builds and runs.

A commit's cost is the sum of the numbers in its files `cost-*`. A file `fault` spoils its samples.
"""

import contextlib
import functools
import io
import itertools
from unittest import mock

from onnxbench import cli
from onnxbench.analysis import sequential, settling
from onnxbench.bisection import builds
from onnxbench.bisection.history import git
from onnxbench.commands import run
from onnxbench.engine import request
from support import clocked, fabricate

_NUMBERS = itertools.count()
FAULTS = {
    "unchecked": {"checked": False},
    "wrong": {"status": "wrong_output", "reason": "it is off"},
    "flaky": {"status": "unsupported", "reason": "it raised"},
}


def commit(folder, **files):
    if not (folder / ".git").exists():
        folder.mkdir(exist_ok=True)
        git(folder, "init", "--initial-branch=main")
        git(folder, "config", "user.name", "test")
        git(folder, "config", "user.email", "test@example.invalid")
        git(folder, "config", "commit.gpgSign", "false")
    for name, text in files.items():
        (folder / name.replace("_", "-")).write_text(f"{text}\n")
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "--message", f"Change {next(_NUMBERS)}")
    return git(folder, "rev-parse", "HEAD")


def merge(folder, *branches, **files):
    git(folder, "merge", "--no-commit", "--no-ff", "--allow-unrelated-histories", *branches)
    return commit(folder, **files)


@functools.cache
def _files(repository, commit):
    lines = git(repository, "grep", "", commit).splitlines()
    return dict(line.split(":")[1:] for line in lines)


def _workflow(repository, noise, arguments, asked):
    config = request.resolve(asked, []).as_file()
    rivals = asked["flags"]["implementations"]
    factors = noise(2 * sequential.LOOKS[-1]).reshape(-1, 2).T

    @functools.cache
    def first(rounds):
        made = fabricate.Run("kernels")
        made.manifest["config"] = config
        made.manifest["benchmarks"]["kernels"]["baselines"] = {"runtime": config["baseline"]}
        made.manifest["comparisons"][0]["alpha"] = sequential.alpha_per_look()
        for (name, entry), own in zip(rivals.items(), factors, strict=True):
            files = _files(repository, entry["requirements"][0])
            cost = sum(float(text) for file, text in files.items() if file.startswith("cost-"))
            records = made.add(name, latency=(cost * own[:rounds]).tolist())
            records[3]["metrics"]["latency"] |= FAULTS.get(files.get("fault"), {})
            for record in records if files.get("fault") == "guess" else ():
                record["inputs"] = {"guessed_values": {"steps": "1"}}
        return made.typed()

    for look in sequential.LOOKS:
        if not list(settling.unsettled(first(look).run.outline, first(look).run.comparisons)):
            break
    return first(look)


def bisect(repository, good, bad, noise, *flags):
    """Return the exit status and all that was printed. `noise(n)` gives n factors in a row."""
    command = ["bisect", str(repository), good, bad, "--adapter", clocked.__file__, *flags]
    with (
        mock.patch.object(builds, "requirements", lambda history, commit, *_: [commit]),
        mock.patch.object(run, "workflow", functools.partial(_workflow, repository, noise)),
        contextlib.redirect_stdout(io.StringIO()) as said,
        contextlib.redirect_stderr(said),
    ):
        return cli.main(command), said.getvalue()

"""The user's git repository. It is only ever read: commits are checked out in clones of it."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from onnxbench.errors import Refused
from onnxbench.process import child

SHORT = 10
"""How many digits of a hash name a commit."""
_LIMIT_S = 3600  # fetching submodules can take long


class GitFailed(Refused):
    """git failed. The message is what git said."""


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    steering = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set inside git's hooks
    variables = {name: value for name, value in os.environ.items() if name not in steering}
    variables["GIT_TERMINAL_PROMPT"] = "0"
    variables["GIT_NO_LAZY_FETCH"] = "1"  # which would write to a partial clone
    command = ["git", "-C", str(folder), *arguments]
    done = child.run(command, limit_s=_LIMIT_S, variables=variables, stdin=stdin)
    if done.status:
        raise GitFailed(
            f"git, in {folder}: {' '.join(done.stderr.split()).removeprefix('fatal: ')}"
        )
    return done.stdout.strip()


class History:
    def __init__(self, repository: Path) -> None:
        self.repository = repository.absolute()
        self.project = git(repository, "rev-parse", "--show-prefix")
        """The folder that was named, relative to the top of the repository."""
        depth = len(Path(self.project).parts)
        self.top = [repository.resolve(), *repository.resolve().parents][depth]

    def _path(self, name: str) -> Path:
        return self.top / git(self.top, "rev-parse", "--git-path", name)

    def _incomplete(self, lack: str, options: str) -> Refused:
        fetch = f"git -C {shlex.quote(str(self.top))} fetch {options}"
        return Refused(f"{self.repository} {lack}. Run `{fetch}`, and then this command again.")

    def refuse_if_shallow(self, lack: str) -> None:
        """Refuse a shallow clone. Call this where a commit is missing, as it may be cut off."""
        if self._path("shallow").exists():
            raise self._incomplete(f"is a shallow clone, and {lack}", "--unshallow --tags")

    def commit(self, name: str) -> str:
        try:
            return git(self.top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except GitFailed:
            self.refuse_if_shallow(f"has no commit '{name}'")
            raise Refused(f"{self.repository} has no commit '{name}'.") from None

    def title(self, commit: str) -> str:
        return git(self.top, "log", "-1", "--no-show-signature", "--format=%s", commit)

    def precedes(self, earlier: str, later: str) -> bool:
        return earlier != later and not git(self.top, "rev-list", "-1", earlier, f"^{later}")

    def between(self, earlier: str, later: str) -> list[str]:
        """Return the commits that `later` has and `earlier` lacks, the newest first."""
        return git(self.top, "rev-list", later, f"^{earlier}").split()

    def line(self, first: str, last: str) -> list[str]:
        """Return the commits from `first` to `last`, along first parents where possible."""
        listed = git(self.top, "rev-list", "--ancestry-path", "--parents", last, f"^{first}")
        parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
        line = [last]
        while line[-1] != first:
            line.append(
                next(each for each in parents[line[-1]] if each == first or each in parents)
            )
        return line[::-1]

    def merged_branches(self, commit: str, into: str) -> Iterator[tuple[str, str]]:
        """Yield the fork point and the tip of each branch that a commit merges into that parent."""
        for tip in git(self.top, "rev-parse", f"{commit}^@").split():
            try:
                fork = git(self.top, "merge-base", into, tip)
            except GitFailed:  # they have no history in common
                self.refuse_if_shallow(f"lacks the start of what {commit[:SHORT]} merges")
            else:
                if fork != tip:
                    yield fork, tip

    def _require_files(self, commit: str) -> None:
        """Refuse a partial clone that lacks a commit's files, which git would silently omit."""
        if git(self.top, "rev-list", "--objects", "--missing=print", "--quiet", "-1", commit):
            lack = f"is a partial clone, and lacks files of {commit[:SHORT]}"
            raise self._incomplete(lack, "--refetch --no-filter")

    def check_out(self, commit: str, folder: Path) -> None:
        """Check out a commit with its submodules and its tags, from which builds take a version.

        `git clone --shared` would not do: of a shallow clone it takes only the local branches.
        """
        self._require_files(commit)
        shutil.rmtree(folder, ignore_errors=True)
        hashes = git(self.top, "rev-parse", "--show-object-format")
        git(self.top, "init", "--quiet", f"--object-format={hashes}", str(folder))
        (folder / ".git/objects/info/alternates").write_bytes(bytes(self._path("objects")))
        if self._path("shallow").exists():
            shutil.copyfile(self._path("shallow"), folder / ".git/shallow")
        tags = git(
            self.top, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"
        )
        git(folder, "update-ref", "--stdin", stdin=f"{tags}\n" if tags else "")
        git(folder, "remote", "add", "origin", str(self.top))
        git(folder, "checkout", "--quiet", "--detach", commit)
        if (folder / ".gitmodules").exists():
            origin = git(self.top, "config", "--default", str(self.top), "remote.origin.url")
            git(folder, "config", "remote.origin.url", origin)  # relative addresses start there
            git(folder, "submodule", "--quiet", "update", "--init", "--recursive")

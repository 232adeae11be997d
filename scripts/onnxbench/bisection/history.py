"""The user's git repository. It is only ever read: commits are checked out in clones of it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from onnxbench.errors import Refused
from onnxbench.process import child

SHORT = 10
"""How many digits of a hash name a commit."""
_LIMIT_S = 3600  # fetching submodules can take long


class GitFailed(Refused):
    """Its text is what git said."""


def git(folder: Path, *arguments: str) -> str:
    steering = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # set inside git's hooks
    variables = {name: value for name, value in os.environ.items() if name not in steering}
    variables["GIT_TERMINAL_PROMPT"] = "0"
    done = child.run(["git", "-C", str(folder), *arguments], limit_s=_LIMIT_S, variables=variables)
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

    def commit(self, name: str) -> str:
        try:
            return git(self.top, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except GitFailed:
            raise Refused(f"{self.repository} has no commit '{name}'.") from None

    def title(self, commit: str) -> str:
        return git(self.top, "log", "-1", "--no-show-signature", "--format=%s", commit)

    def precedes(self, earlier: str, later: str) -> bool:
        return earlier != later and not git(self.top, "rev-list", "-1", earlier, f"^{later}")

    def suspects(self, fast: Iterable[str], slow: str) -> list[str]:
        """The commits that may be the first slow one. The first of them halves the rest best."""
        listed = git(self.top, "rev-list", "--bisect-all", slow, "--not", *fast)
        return [line.split()[0] for line in listed.splitlines()]

    def check_out(self, commit: str, folder: Path) -> None:
        """With its tags, from which builds often take their version, and its submodules."""
        shutil.rmtree(folder, ignore_errors=True)
        git(self.top, "clone", "--quiet", "--shared", "--no-checkout", ".", str(folder))
        git(folder, "checkout", "--quiet", "--detach", commit)
        if (folder / ".gitmodules").exists():
            origin = git(self.top, "config", "--default", str(self.top), "remote.origin.url")
            git(folder, "config", "remote.origin.url", origin)  # relative addresses start there
            git(folder, "submodule", "--quiet", "update", "--init", "--recursive")

"""Turn a commit into something that uv can install."""

from __future__ import annotations

import os
import sys
import zipfile
from pathlib import Path

from onnxbench.bisection.history import SHORT, GitFailed, History
from onnxbench.libraries.installer import BUILD_LIMIT_S
from onnxbench.process import child
from onnxbench.store import privacy, pseudonyms

_POINTER = "bisected_commit-0"


class DoesNotBuild(Exception):
    """A commit cannot be built. The message says why."""


def _pointing_wheel(project: Path, folder: Path) -> Path:
    """Write a wheel that only puts a folder on Python's search path."""
    path, about = folder / f"{_POINTER}-py3-none-any.whl", f"{_POINTER}.dist-info"
    members = {
        "bisected_commit.pth": f"{project}\n{project / 'src'}\n",
        f"{about}/METADATA": "Metadata-Version: 2.1\nName: bisected-commit\nVersion: 0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in members.items():
            wheel.writestr(zipfile.ZipInfo(name), text)
    return path


def _run(command: str, project: Path, log: Path) -> None:
    variables = {**os.environ, "PYTHON": sys.executable}
    done = child.run(
        ["sh", "-c", command],
        limit_s=BUILD_LIMIT_S,
        variables=variables,
        folder=project,
        merge_stderr=True,
    )
    log.write_text(done.stdout, encoding="utf-8")
    if done.status:
        output = privacy.Screen().text(done.stdout)
        last = output.strip().rpartition("\n")[2][-200:] or "no output"
        raise DoesNotBuild(f"`build` ended with status {done.status} ({last}); see {log}")


def requirements(history: History, commit: str, command: str | None, home: Path) -> list[str]:
    """Return the wheels that `command` leaves in dist/, or else the commit's folder.

    What was built once is kept under `home`. A build that failed is tried again.
    """
    built_by = pseudonyms.digest(repr([commit, history.project, command]))
    folder = home / f"{commit[:SHORT]}-{built_by[:6]}"
    project, finished = folder / "source" / history.project, folder / "finished"
    if not finished.exists():
        try:
            history.check_out(commit, folder / "source")
        except GitFailed as error:
            raise DoesNotBuild(privacy.Screen().text(str(error))) from None
        if not project.is_dir():
            raise DoesNotBuild(f"it has no folder {history.project}")
        if command:
            _run(command, project, folder / "build.log")
        finished.touch()
    if command and (wheels := sorted(project.glob("dist/*.whl"))):
        return list(map(str, wheels))
    is_package = any((project / name).exists() for name in ("pyproject.toml", "setup.py"))
    return [str(project if is_package else _pointing_wheel(project, folder))]

"""Run uv on an environment's requirements, with the user's indexes and no other config."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from onnxbench.config import downloads
from onnxbench.libraries import indexes
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.process import child
from onnxbench.store import cache, layout, privacy

BUILD_LIMIT_S = 3600


class InstallerFailed(Exception):
    """uv failed. The message is what uv said, in one line."""


def _interpreter_path() -> str:
    """Return the PATH on which uv looks for Python.

    Our own interpreter comes first. The path also reaches behind pyenv's shims, which fail when
    they are inactive.
    """
    folders = [os.path.dirname(os.path.realpath(sys.executable))]
    for folder in os.get_exec_path():
        behind = sorted(map(str, Path(folder).parent.glob("versions/*/bin")))
        folders += behind if folder.endswith("/shims") and behind else [folder]
    return os.pathsep.join(folders)


def _cause(output: str) -> str:
    """Return the cause of uv's failure in one line, without hints or a build's traceback.

    A build prints its cause last.
    """
    output = re.sub(r"(?m)^( *)Traceback .*\n(\1 +.*\n)*|^ *hint: .*", "", output)
    said = " ".join(re.sub(r"[^\x20-\x7e]", " ", privacy.Screen().text(output)).split())
    return (said if len(said) <= 500 else f"{said[:250]} ... {said[-250:]}").rstrip(
        "."
    ) or "uv failed"


class Installer:
    def __init__(self, has_own_index: bool, is_patient: bool = True) -> None:
        """`has_own_index` says that the requirements name the index to use."""
        self.indexes = indexes.read(has_own_index)
        variables = {"UV_HTTP_RETRIES": "1", "UV_HTTP_CONNECT_TIMEOUT": "5"}
        if not is_patient:
            variables |= {"UV_HTTP_RETRIES": "0", "UV_HTTP_TIMEOUT": "10"}
        variables |= {**self.indexes.variables, **NO_TELEMETRY, "NO_COLOR": "1", "UV_NO_WRAP": "1"}
        if not cache.is_writable(cache.folder() / "uv"):
            variables["XDG_CACHE_HOME"] = os.path.abspath(f"{layout.STATE}/cache")
        if downloads.are_off():
            variables["UV_PYTHON_DOWNLOADS"] = "never"
        self._variables = variables
        self.is_offline = variables.get("UV_OFFLINE", "").lower() in ("1", "true", "yes", "on")

    def run(self, *arguments: str, lines: Sequence[str] = (), seeks_python: bool = False) -> None:
        """Run uv, with the requirements in `lines` on its standard input."""
        import uv

        variables = dict(self._variables)
        if seeks_python:
            variables |= {"PATH": _interpreter_path(), "UV_PYTHON_PREFERENCE": "system"}
        command = [uv.find_uv_bin(), "--quiet", "--no-config", *arguments]
        if self.indexes.no_index and lines and "--no-index" not in command:
            command.append("--no-index")
        text = "\n".join(lines)
        done = child.run(command, limit_s=BUILD_LIMIT_S, variables=variables, stdin=text)
        if done.status:
            raise InstallerFailed(_cause(done.stderr))

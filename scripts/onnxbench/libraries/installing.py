"""Build an environment with uv. A failure is a status, so that the run goes on."""

from __future__ import annotations

import os
import re
import sys
import time
from pathlib import Path
from typing import TypedDict

from onnxbench.config import downloads
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import NO_TELEMETRY, for_worker
from onnxbench.process import child
from onnxbench.store import cache, layout, privacy, watch

BUILD_LIMIT_S = 3600
_IMPORT_LIMIT_S = 120
_BUILT_FOR_NUMPY_1 = r"compiled using NumPy 1|_ARRAY_API not found|numpy\.dtype size changed"


class Order(TypedDict):
    """What the job that builds one is told."""

    folder: str
    arguments: list[str]
    python: str | None
    sources: list[str]


class Status(TypedDict):
    """`status.json`."""

    problem: str | None
    sources_digest: str
    """Of its local sources, as the build left them."""
    built_at: float


def _interpreter_path() -> str:
    """Where uv looks for Python: ours first, and behind pyenv's shims, which fail when inactive."""
    folders = [os.path.dirname(os.path.realpath(sys.executable))]
    for folder in os.get_exec_path():
        behind = sorted(map(str, Path(folder).parent.glob("versions/*/bin")))
        folders += behind if folder.endswith("/shims") and behind else [folder]
    return os.pathsep.join(folders)


def _cause(output: str) -> str:
    """One line, without hints and a build's traceback. A build tells its cause last."""
    output = re.sub(r"(?m)^( *)Traceback .*\n(\1 +.*\n)*|^ *hint: .*", "", output)
    said = " ".join(re.sub(r"[^\x20-\x7e]", " ", privacy.Screen().text(output)).split())
    return (said if len(said) <= 500 else f"{said[:250]} ... {said[-250:]}").rstrip(
        "."
    ) or "uv failed"


def _uv(*arguments: str, **more: str) -> str | None:
    """Run uv, and return what it said if it failed."""
    import uv

    variables = {"UV_HTTP_RETRIES": "1", "UV_HTTP_CONNECT_TIMEOUT": "5", **os.environ}
    variables |= {**NO_TELEMETRY, "NO_COLOR": "1", "UV_NO_WRAP": "1", **more}
    if not cache.is_writable(cache.folder() / "uv"):
        variables["XDG_CACHE_HOME"] = os.path.abspath(f"{layout.STATE}/cache")
    if downloads.are_off():
        variables["UV_PYTHON_DOWNLOADS"] = "never"
    if "PIP_INDEX_URL" in variables and "UV_DEFAULT_INDEX" not in variables:
        variables.setdefault("UV_INDEX_URL", variables["PIP_INDEX_URL"])
    command = [uv.find_uv_bin(), "--quiet", *arguments]
    done = child.run(command, limit_s=BUILD_LIMIT_S, variables=variables, merge_stderr=True)
    return _cause(done.stdout) if done.status else None


def _needs_numpy_1(venv: str) -> bool:
    """Releases from before NumPy 2 seldom say that they cannot be imported beside it."""
    python = os.path.abspath(f"{venv}/bin/python")
    command, variables = [python, BOOT, "measure.packages"], for_worker(python, 1)
    done = child.run(command, limit_s=_IMPORT_LIMIT_S, variables=variables, merge_stderr=True)
    return bool(re.search(_BUILT_FOR_NUMPY_1, done.stdout))


def _install(order: Order) -> str | None:
    venv = f"{order['folder']}/venv"
    python = ("--python", order["python"] or sys.executable)
    search = {"PATH": _interpreter_path(), "UV_PYTHON_PREFERENCE": "system"}
    if said := _uv("venv", "--no-project", *python, venv, **search):
        return f"{said}; install Python {order['python']}, or name an interpreter with `python:`"
    # Without bytecode, imports take two to five times as long. Copies stay as they are when uv's
    # cache changes. That cache knows a local source by little more than its pyproject.toml's age.
    install = ["pip", "install", "--compile-bytecode", "--link-mode=copy", "--python", venv]
    install += ["--reinstall"] * bool(order["sources"]) + order["arguments"]
    if said := _uv(*install):
        return f"{said}; check its requirements and the network, then run again"
    if _needs_numpy_1(venv) and (said := _uv(*install, "numpy<2")):
        remedy = "choose a later release, or `python_version: '3.12'` or lower"
        return f"it was built for NumPy 1, which could not be installed: {said}; {remedy}"
    return None


def build(order: Order) -> Status:
    said = _install(order)
    return {
        "problem": said and f"its environment could not be built: {said}",
        "sources_digest": watch.digest("tree", order["sources"]),
        "built_at": time.time(),
    }

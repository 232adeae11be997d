"""Environments that a rule builds with uv. A failure is a status, so that the run goes on."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from onnxbench import digests, files, layout, records
from onnxbench.errors import unknown
from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.plan.memo import Memo
from onnxbench.records import Json
from onnxbench.workloads.own.hub import downloads_are_off

_BUILD_LIMIT_S = 3600
_BUILD_PRODUCTS = ("build", "dist", "target", ".egg-info", layout.RESULTS)


@dataclass(frozen=True)
class Environment:
    key: str
    arguments: list[str]
    """What to give `uv pip install`."""
    python_version: str | None
    obstacle: str | None
    """Why it cannot be built, if that is known without trying."""

    @property
    def folder(self) -> str:
        return f"{layout.ENVS}/{self.key}"

    @property
    def status_file(self) -> str:
        return f"{self.folder}/status.json"

    @property
    def python(self) -> str:
        return os.path.abspath(f"{self.folder}/venv/bin/python")

    def problem(self) -> str | None:
        """None once it has been built."""
        try:
            reason: str | None = records.read_json(self.status_file)["problem"]
        except (OSError, ValueError):
            return "its environment has not been built yet"
        return reason or (None if os.path.exists(self.python) else "its interpreter is gone")

    def spec(self) -> Json:
        return {"folder": self.folder, "arguments": self.arguments, "python": self.python_version}


def file_in_envs(name: str) -> str:
    known = sorted(path.stem for path in (files.WORKFLOW / "envs").glob("*.txt"))
    if name.removesuffix(".txt") not in known:
        raise ValueError(unknown("file in envs/", name, known))
    return str(files.WORKFLOW / "envs" / f"{name.removesuffix('.txt')}.txt")


def _lines(path: str, depth: int = 0) -> list[str]:
    """The requirements in a file and in those that it includes."""
    found = []
    for line in Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        included = os.path.join(os.path.dirname(path), line.removeprefix("-r").strip())
        if line.startswith("-r") and os.path.isfile(included) and depth < 8:
            found += _lines(included, depth + 1)
        elif line:
            found.append(line)
    return found


def describe(requirements: list[str], python_version: str | None, memo: Memo) -> Environment:
    """Local wheels and folders count by their content, so that a rebuilt one is installed anew."""
    arguments, contents, obstacle = ["numpy"], [], None
    for item in requirements:
        if item.startswith("/") and not os.path.exists(item):
            obstacle = f"{item} does not exist; build it, or correct `requirements`"
        elif item.startswith("/") and item.endswith(".txt"):
            arguments += ["-r", item]
            contents += _lines(item)
        elif item.startswith("/"):
            arguments.append(item)
            contents += [os.path.basename(item), memo.trees([item], _BUILD_PRODUCTS)]
        else:
            arguments += item.split(None, 1) if item.startswith("-") else [item]
            contents.append(item)
    if downloads_are_off() and any(re.search(r"(?<!file)://", line) for line in contents):
        obstacle = (
            "its wheels are fetched by URL, and ONNXBENCH_NO_DOWNLOADS is set; unset it, or "
            "install the library yourself and name that interpreter with `python:`"
        )
    python = python_version or sys.version.split()[0]
    key = digests.of_value([contents, python, sys.platform, os.uname().machine])[:16]
    return Environment(key, arguments, python_version, obstacle)


def _interpreter_path() -> str:
    """Where uv looks for Python: ours first, and behind pyenv's shims, which fail when inactive."""
    folders = [os.path.dirname(os.path.realpath(sys.executable))]
    for folder in os.get_exec_path():
        behind = sorted(map(str, Path(folder).parent.glob("versions/*/bin")))
        folders += behind if folder.endswith("/shims") and behind else [folder]
    return os.pathsep.join(folders)


def _uv(*arguments: str, **more: str) -> str | None:
    """Run uv, and return what it said if it failed."""
    import uv

    variables = {"UV_HTTP_RETRIES": "1", "UV_HTTP_CONNECT_TIMEOUT": "5", **os.environ}
    variables |= {**NO_TELEMETRY, "NO_COLOR": "1", "UV_NO_WRAP": "1", **more}
    if downloads_are_off():
        variables["UV_PYTHON_DOWNLOADS"] = "never"
    if "PIP_INDEX_URL" in variables and "UV_DEFAULT_INDEX" not in variables:
        variables.setdefault("UV_INDEX_URL", variables["PIP_INDEX_URL"])
    try:
        done = subprocess.run(
            [uv.find_uv_bin(), "--quiet", *arguments],
            env=variables,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_BUILD_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        return f"uv did not finish within {_BUILD_LIMIT_S} s"
    said = " ".join(re.sub(r"[^\x20-\x7e]|(?<=://)[^/\s]+@", " ", done.stderr).split())
    return (said[:500].rstrip(".") or "uv failed") if done.returncode else None


def build(spec: Json) -> Json:
    """The content of `status.json`."""
    venv = f"{spec['folder']}/venv"
    python = ("--python", spec["python"] or sys.executable)
    search = {"PATH": _interpreter_path(), "UV_PYTHON_PREFERENCE": "system"}
    if said := _uv("venv", "--no-project", *python, venv, **search):
        remedy = f"install Python {spec['python']}, or name an interpreter with `python:`"
    else:
        # Without bytecode, imports take two to five times as long. Copies stay as they are
        # when uv's cache changes.
        flags = ("--compile-bytecode", "--link-mode=copy", "--python", venv)
        said = _uv("pip", "install", *flags, *spec["arguments"])
        remedy = "check its requirements and the network, then run again"
    return {"problem": said and f"its environment could not be built: {said}; {remedy}"}

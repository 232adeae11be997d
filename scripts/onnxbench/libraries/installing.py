"""Build an environment with uv. A failure is a status, so that the run goes on."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from onnxbench.libraries import probing
from onnxbench.libraries.installer import Installer, InstallerFailed
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.process import child
from onnxbench.store import watch

_IMPORT_LIMIT_S = 120
_BUILT_FOR_NUMPY_1 = r"compiled using NumPy 1|_ARRAY_API not found|numpy\.dtype size changed"
_WITHOUT_NUMPY_1 = (
    "it was built for NumPy 1, so choose a later release, or `python_version: '3.12'` or lower"
)
CHECK_THEM = "check its requirements and the network, then run again"


class Resolution(TypedDict):
    """What an environment's requirements resolved to when they were last looked up."""

    digest: str
    """A digest of every release, file hash and commit."""
    versions: dict[str, str]
    """The versions of the packages that come from an index."""
    remote: list[str]
    """The packages that come from an index or from a URL."""
    flags: list[str]
    """The flags that uv needs to find the same releases again."""


class Order(TypedDict):
    """The instructions for the job that builds an environment."""

    folder: str
    lines: list[str]
    flags: list[str]
    has_own_index: bool
    python: str | None
    sources: list[str]
    required: list[str]
    constraints: list[str]
    """What is installed is checked against this field and the one before it."""
    resolution: Resolution | None


class Status(TypedDict):
    """The content of an environment's `status.json`."""

    problem: str | None
    sources_digest: str
    """A digest of the environment's local sources, as the build left them."""
    resolution_digest: str | None
    built_at: float


def _needs_numpy_1(python: str) -> bool:
    """Say whether an installed library fails to import beside NumPy 2.

    Releases from before NumPy 2 seldom declare that.
    """
    command, variables = [python, BOOT, "measure.packages"], for_worker(python, 1)
    done = child.run(command, limit_s=_IMPORT_LIMIT_S, variables=variables, merge_stderr=True)
    return bool(re.search(_BUILT_FOR_NUMPY_1, done.stdout))


def _unmet(order: Order, python: str) -> Iterator[str]:
    """Yield a message for each requirement that the installed packages do not meet."""
    answer = probing.ask(python, {"adapters": []})
    if "failed" in answer:
        yield f"its interpreter cannot be used: {answer['failed']}"
        return
    installed = {canonicalize_name(name): version for name, version in answer["packages"].items()}
    full = answer["python"]
    markers = {"python_full_version": full, "python_version": full.rpartition(".")[0]}
    for text in (*order["required"], *order["constraints"]):
        asked = Requirement(text)
        version = installed.get(canonicalize_name(asked.name))
        if asked.marker and not asked.marker.evaluate(markers):
            continue
        if version is None and text in order["required"]:
            yield f"{text} was asked for, but it was not installed"
        elif version and not asked.specifier.contains(version, prereleases=True):
            yield f"{text} was asked for, but {version} was installed"


def _install(order: Order, uv: Installer, versions: Mapping[str, str], *more: str) -> None:
    pins = Path(order["folder"], "pins.txt")
    pins.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    # Without bytecode, imports take two to five times as long. Copies stay as they are when uv's
    # cache changes. That cache knows a local source by little more than its pyproject.toml's age.
    command = ["pip", "install", "--compile-bytecode", "--link-mode=copy", "-r", "-", "-c"]
    command += [str(pins), "--python", f"{order['folder']}/venv", *order["flags"]]
    if order["resolution"]:
        command += order["resolution"]["flags"]
    if order["sources"]:
        command.append("--reinstall")
    uv.run(*command, lines=[*order["lines"], *more])


def _build(order: Order) -> str | None:
    uv, venv = Installer(order["has_own_index"]), f"{order['folder']}/venv"
    python = os.path.abspath(f"{venv}/bin/python")
    versions = order["resolution"]["versions"] if order["resolution"] else {}
    try:
        remedy = f"install Python {order['python']}, or name an interpreter with `python:`"
        wanted = order["python"] or sys.executable
        uv.run("venv", "--no-project", "--python", wanted, venv, seeks_python=True)
        remedy = CHECK_THEM
        _install(order, uv, versions)
        if _needs_numpy_1(python):
            remedy = _WITHOUT_NUMPY_1
            _install(order, uv, {}, "numpy<2")  # uv keeps the other releases where it can
    except InstallerFailed as error:
        return f"{error}; {remedy}"
    return next((f"{unmet}; {CHECK_THEM}" for unmet in _unmet(order, python)), None)


def build(order: Order) -> Status:
    said = _build(order)
    return {
        "problem": said and f"its environment could not be built: {said}",
        "sources_digest": watch.digest("tree", order["sources"]),
        "resolution_digest": order["resolution"]["digest"] if order["resolution"] else None,
        "built_at": time.time(),
    }

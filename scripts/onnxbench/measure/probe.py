"""Describe an interpreter and the adapters that it is to run, without importing their libraries.

The plan runs this in each environment: `boot.py measure.probe REQUEST_JSON ANSWER_FILE`.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
from typing import Any, TypedDict

from onnxbench.adapters import adapter_class

_ADAPTERS = "onnxbench.adapters."


class Declared(TypedDict, total=False):
    """What an adapter's class says of itself."""

    roles: list[str]
    modules: list[str]
    threaded: list[str]
    benchmarks: list[str] | None
    accelerates: str | None
    checks_options: bool
    options: dict[str, str | list[str]]
    sources: list[str]


def declarations(name: str) -> Declared:
    adapter = adapter_class(name)
    loads = all(hasattr(adapter, method) for method in ("load", "weights", "save"))
    roles = ["loader"] * loads + ["runtime"] * hasattr(adapter, "open")
    return {
        "roles": roles,
        "modules": list(getattr(adapter, "modules", ())),
        "threaded": list(getattr(adapter, "threaded", ())),
        "benchmarks": getattr(adapter, "benchmarks", None),
        "accelerates": getattr(adapter, "accelerates", None),
        "checks_options": hasattr(adapter, "check_options"),
        "options": {
            option: list(kind) if isinstance(kind, (tuple, list)) else kind.__name__
            for option, kind in getattr(adapter, "options", {}).items()
        },
        "sources": _sources(sys.modules[adapter.__module__], name, set()),
    }


def _sources(module: Any, name: str, seen: set[str]) -> list[str]:
    """The adapter's file, the built-in ones that it builds on, and its neighbours that it uses."""
    seen.add(module.__file__)
    home = os.path.dirname(name) if name.endswith(".py") else None
    for value in vars(module).values():
        used: Any = value
        if not isinstance(value, type(sys)):
            used = sys.modules.get(getattr(value, "__module__", None) or "")
        path = getattr(used, "__file__", None)
        if path and path not in seen:
            beside = home and path.startswith(os.path.join(home, used.__name__.split(".")[0]))
            if beside or used.__name__.startswith(_ADAPTERS):
                _sources(used, name, seen)
    if home:  # `from neighbour import CONSTANT` leaves no other trace
        files = (getattr(other, "__file__", None) for other in list(sys.modules.values()))
        seen.update(path for path in files if path and os.path.dirname(path) == home)
    return sorted(seen)


def _locate(module: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(module)
    except ImportError:
        return []
    if spec is None:
        return []
    file = [spec.origin] if spec.origin and spec.has_location else []
    return list(spec.submodule_search_locations or file)


def _describe(name: str, installed: dict[str, str]) -> dict[str, Any]:
    try:
        described = declarations(name)
    except ImportError as error:
        return {"missing": str(error)}
    except Exception as error:
        return {"broken": f"{type(error).__name__}: {error}"}
    modules = [*described["modules"], "numpy"]
    return {
        **described,
        "locations": {module: _locate(module) for module in modules},
        "packages": _with_dependencies(modules, installed),
    }


def _option_problem(name: str, options: dict[str, Any]) -> str | None:
    try:
        adapter_class(name).check_options(options)
    except ValueError as error:
        return str(error)
    except ImportError:
        pass  # the samples will say that it is unavailable
    return None


def _installed() -> dict[str, str]:
    """Each package's metadata folder. Its name gives the version at no cost."""
    folders: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            if entry.endswith(".dist-info"):
                folders.setdefault(entry.partition("-")[0].lower(), os.path.join(folder, entry))
    return folders


def _with_dependencies(names: list[str], installed: dict[str, str]) -> list[str]:
    """A dependency's release can change a cold start as much as the library's own."""
    found = [name for name in names if name in installed]
    for name in found:
        try:
            with open(os.path.join(installed[name], "METADATA"), encoding="utf-8") as file:
                needs = re.findall(r"^Requires-Dist: ([\w.-]+)(?!.*\bextra\b)", file.read(), re.M)
        except (OSError, ValueError):
            continue
        for needed in (re.sub(r"[-.]", "_", each.lower()) for each in needs):
            if needed in installed and needed not in found:
                found.append(needed)
    return sorted(found)


def main(arguments: list[str]) -> int:
    request = json.loads(arguments[0])
    sys.dont_write_bytecode = True
    answer: dict[str, Any]
    if "options" in request:
        answer = {"problem": _option_problem(request["adapter"], request["options"])}
    else:
        installed = _installed()
        answer = {
            "python": sys.version.split()[0],
            "packages": {
                name: os.path.basename(folder).removesuffix(".dist-info").partition("-")[2]
                for name, folder in installed.items()
            },
            "adapters": {name: _describe(name, installed) for name in request["adapters"]},
        }
    with open(arguments[1], "w") as file:
        json.dump(answer, file)
    return 0

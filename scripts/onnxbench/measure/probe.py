"""Describe an interpreter and the adapters that it is to run, without importing their libraries.

The plan runs this in each environment: `boot.py measure.probe ANSWER_FILE`, with a `Question` on
its standard input.
"""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from typing import TYPE_CHECKING, TypedDict

from onnxbench.adapters import adapter_class
from onnxbench.measure import packages
from onnxbench.process import bytecode

if TYPE_CHECKING:
    from onnxbench.contracts.case import Options


class Declared(TypedDict, total=False):
    """What an adapter's class says of itself."""

    roles: list[str]
    modules: list[str]
    threaded: list[str]
    benchmarks: list[str] | None
    accelerates: str | None
    checks_options: bool
    tells_optimizer: bool
    options: dict[str, str | list[str]]
    """For each option a type's name, or a list of the allowed words."""
    file_options: list[str]


class DescribedAdapter(TypedDict, total=False):
    """An adapter in one interpreter. If it has `missing` or `broken`, it has no other key."""

    missing: str
    broken: str
    declared: Declared
    locations: dict[str, list[str]]
    """The file or the folders of each of its modules."""
    packages: dict[str, packages.Package]
    """The adapter's libraries, and all that they depend on."""


class Question(TypedDict, total=False):
    adapters: list[str]
    options: Options
    """Options to check with the first adapter."""
    optimizer_with: Options
    """Options for which to report when the first adapter optimizes."""


class Reply(TypedDict, total=False):
    failed: str
    """Why the interpreter gave no answer."""
    problem: str | None
    """What is wrong with the options."""
    optimizer: str
    python: str
    search: list[str]
    preloaded: list[str]
    """The modules that its `.pth` files and `sitecustomize` bring. Any may serve an import."""
    packages: dict[str, str]
    adapters: dict[str, DescribedAdapter]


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
        "tells_optimizer": hasattr(adapter, "optimizes"),
        "options": {
            option: list(kind) if isinstance(kind, (tuple, list)) else kind.__name__
            for option, kind in getattr(adapter, "options", {}).items()
        },
        "file_options": list(getattr(adapter, "file_options", ())),
    }


def optimizer(name: str, options: Options) -> str:
    """Say when an adapter optimizes with these options: `always`, `never` or `on_request`."""
    answers = tuple(adapter_class(name).optimizes(options, wish) for wish in (True, False))
    known = {(True, True): "always", (False, False): "never", (True, False): "on_request"}
    if answers not in known:
        raise ValueError(f"it returned {answers[0]!r} for True and {answers[1]!r} for False")
    return known[answers]


def _locate(module: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(module)
    except ImportError:
        return []
    if spec is None:
        return []
    file = [spec.origin] if spec.origin and spec.has_location else []
    return [os.path.abspath(path) for path in spec.submodule_search_locations or file]


def _describe(name: str, installed: dict[str, str]) -> DescribedAdapter:
    try:
        declared = declarations(name)
    except ImportError as error:
        return {"missing": str(error)}
    except Exception as error:
        return {"broken": f"{type(error).__name__}: {error}"}
    modules = [*declared["modules"], "numpy"]
    return {
        "declared": declared,
        "locations": {module: _locate(module) for module in modules},
        "packages": packages.with_dependencies(modules, installed),
    }


def _option_problem(name: str, options: Options) -> str | None:
    try:
        adapter_class(name).check_options(options)
    except ValueError as error:
        return str(error)
    except ImportError:
        pass  # the samples will say that it is unavailable
    return None


def _answer(question: Question) -> Reply:
    if "options" in question:
        return {"problem": _option_problem(question["adapters"][0], question["options"])}
    if "optimizer_with" in question:
        return {"optimizer": optimizer(question["adapters"][0], question["optimizer_with"])}
    files = {name: getattr(module, "__file__", None) for name, module in sys.modules.items()}
    foreign = {name for name, file in files.items() if file and not bytecode.is_standard(file)}
    preloaded = {name.partition(".")[0] for name in foreign} - {"onnxbench", "__main__"}
    installed = packages.installed()
    adapters = {name: _describe(name, installed) for name in question["adapters"]}
    return {
        "python": sys.version.split()[0],
        "search": [os.path.abspath(folder) for folder in sys.path if os.path.isdir(folder)],
        "preloaded": sorted(preloaded),
        "packages": {name: packages.version(folder) for name, folder in installed.items()},
        "adapters": adapters,
    }


def main(arguments: list[str]) -> int:
    sys.dont_write_bytecode = True
    answer = _answer(json.load(sys.stdin))
    with open(arguments[0], "w") as file:
        json.dump(answer, file)
    return 0

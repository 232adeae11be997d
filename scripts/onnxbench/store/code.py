"""Digests of code, blind to comments, docstrings and layout, and following what it imports."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onnxbench import files
from onnxbench.store import digests, syntax
from onnxbench.store.memo import Memo


def _files(module: str, home: Path | None) -> Iterator[Path]:
    """Yield the files of a module and its packages, if they are ours or beside a user's file."""
    first, *rest = module.split(".")
    path = files.PACKAGE if first == "onnxbench" else home and home / first
    if path is None:
        return
    places = [path.joinpath(*rest[:depth]) for depth in range(len(rest) + 1)]
    for place in places[path == files.PACKAGE :]:  # boot.py does not run our own __init__
        yield from filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py")))


def used_by(memo: Memo, *modules: str) -> dict[Path, str]:
    """Return the digest of each file of these modules, and of all that they import.

    A module is a dotted name, or the path of a user's file.
    """
    home = next((Path(name).parent for name in modules if name.endswith(".py")), None)
    pending = [
        path
        for name in modules
        for path in ([Path(name)] if name.endswith(".py") else _files(name, None))
    ]
    found: dict[Path, str] = {}
    for path in pending:
        if path not in found:
            found[path], imported = memo.about("code", [str(path)], partial(syntax.read, path))
            beside = None if path.is_relative_to(files.PACKAGE) else home
            pending += [used for name in imported for used in _files(name, beside)]
    return found


def digest(memo: Memo, *modules: str) -> str:
    return digests.of_value(sorted(used_by(memo, *modules).values()))


def measuring(memo: Memo, measure: str) -> str:
    """Digest all the code that takes a sample of the benchmark whose worker runs `measure`."""
    shared = ("boot", "measure.launcher", "measure.worker")
    return digest(memo, measure, *(f"onnxbench.{name}" for name in shared))


def reporting(memo: Memo, own_folders: list[str]) -> str:
    """Digest all the code that may turn records into reports, which is the whole package."""
    definitions = (f"{folder}/definition.py" for folder in own_folders)
    return memo.trees([str(files.PACKAGE), *definitions])

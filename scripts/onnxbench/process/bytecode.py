"""Keep Python from running bytecode that is older than its source. Workers import this.

Python trusts a `.pyc` whose source has the same size and the same second of modification. A
change time cannot be set back, so that decides here.
"""

from __future__ import annotations

import os
import posix  # in a worker, the same functions of `os` note each path
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STANDARD = os.path.dirname(os.__file__) + "/"
# `importlib.machinery` has the same class, but importing that would be timed.
SourceLoader: Any = sys.modules["_frozen_importlib_external"].SourceFileLoader
_read = SourceLoader.get_data


def is_standard(path: str) -> bool:
    """Say whether a path belongs to Python's standard library."""
    return path.startswith(STANDARD) and "-packages/" not in path


def _path_stats(loader: Any, path: str) -> dict[str, float]:
    found = posix.stat(path)
    loader.changed_ns = found.st_ctime_ns
    return {"mtime": found.st_mtime, "size": found.st_size}


def _is_outdated(loader: Any, cached: str) -> bool:
    """Say whether bytecode is older than its source.

    Copying also leaves bytecode older than its source, so files that nobody can edit are trusted.
    """
    if is_standard(loader.path) or posix.stat(cached).st_ctime_ns > getattr(
        loader, "changed_ns", 0
    ):
        return False
    if sys.dont_write_bytecode and "-packages/" in loader.path:
        return False  # this is no worker, and it would compile a copied package at every start
    return posix.access(loader.path, os.W_OK) or posix.access(os.path.dirname(cached), os.W_OK)


def _get_data(loader: Any, path: str) -> bytes:
    if str(path).endswith(".pyc") and _is_outdated(loader, path):
        raise OSError("it is older than its source")  # Python then compiles and stores it anew
    data: bytes = _read(loader, path)
    return data


def distrust_old() -> None:
    if SourceLoader.path_stats is not _path_stats:
        SourceLoader.path_stats, SourceLoader.get_data = _path_stats, _get_data

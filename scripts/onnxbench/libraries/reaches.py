"""Where an implementation's worker may read, other than in the files of its fingerprint."""

from __future__ import annotations

import os
import re

from onnxbench.contracts.case import Options
from onnxbench.contracts.files import Reach
from onnxbench.measure import variables
from onnxbench.store import layout

_MOST_FOLDERS = 500


def of_interpreter(search: list[str]) -> Reach:
    return {"watched": [], "covered": [], "search": search, "homes": [os.getcwd()], "near": []}


def _inner_folders(folder: str) -> list[str]:
    """List a folder's subfolders, except hidden ones, environments and results."""
    try:
        names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except OSError:
        return []
    paths = (f"{folder}/{name}" for name in names if name[0] != ".")
    return [
        path
        for path in paths
        if os.path.basename(path) not in ("__pycache__", layout.RESULTS)
        and not os.path.exists(f"{path}/pyvenv.cfg")
    ]


def near(own: list[str], options: Options, covered: list[str]) -> list[str]:
    """Return the places where native code is likely to read.

    That is the working folder and the folders of the user's `own` files, with the nearest folders
    in them, and whatever an option or a variable names.
    """
    folders = list(dict.fromkeys([*map(os.path.dirname, own), os.getcwd()]))
    for folder in folders:
        if len(folders) < _MOST_FOLDERS:
            folders += sorted(set(_inner_folders(folder)) - {*covered, *folders})
    values = [*map(str, options.values()), *variables.counted().values()]
    words = {word for value in values for word in (value, *re.split(r"[:,'\"]", value))}
    named = (os.path.abspath(word) for word in sorted(words) if "/" in word)
    return list(dict.fromkeys([*folders[:_MOST_FOLDERS], *filter(os.path.exists, named)]))

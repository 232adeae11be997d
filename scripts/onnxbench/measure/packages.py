"""The packages of the interpreter that runs this, from their metadata folders alone.

`boot.py measure.packages` imports those that were compiled against NumPy, and prints what goes
wrong.
"""

from __future__ import annotations

import base64
import csv
import functools
import hashlib
import os
import re
import sys
from importlib.metadata import Distribution
from typing import TypedDict


class Package(TypedDict):
    version: str
    digest: str
    """A digest of the package's file list and hashes, which tells two builds of a version apart."""
    listing: str
    """The file that holds that list."""
    roots: list[str]
    """The files and folders that it installed."""


def installed() -> dict[str, str]:
    """Return each package's metadata folder. `distributions()` would double a probe's time."""
    folders: dict[str, str] = {}
    for folder in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(folder)):
            if entry.endswith(".dist-info"):
                folders.setdefault(entry.partition("-")[0].lower(), os.path.join(folder, entry))
    return folders


def version(folder: str) -> str:
    return os.path.basename(folder).removesuffix(".dist-info").partition("-")[2]


def _needs(folder: str) -> list[str]:
    lines = Distribution.at(folder).requires or ()
    names = (re.match(r"[\w.-]+(?!.*\bextra\b)", line) for line in lines)
    return [re.sub(r"[-.]", "_", name[0].lower()) for name in names if name]


def _files(folder: str) -> list[list[str]]:
    """List a package's files with their hashes.

    Scripts, bytecode and an editable install's links are left out, because they depend on where the
    package is installed.
    """
    rows = csv.reader((Distribution.at(folder).read_text("RECORD") or "").splitlines())
    placed = re.compile(r"^\.\.|^__editable__|\.dist-info/|\.pyc$|\.pth$")
    return sorted(row[:2] for row in rows if row and not placed.search(row[0]))


def _edits(files: list[list[str]], folder: str) -> list[list[str]]:
    """List the files that were changed by hand, with hashes. An installer writes RECORD last."""
    edits, installed_at = [], os.path.getmtime(f"{folder}/RECORD") if files else 0
    for name, listed in (row for row in files if len(row) == 2):
        path = f"{os.path.dirname(folder)}/{name}"
        try:
            if os.path.getmtime(path) > installed_at:
                with open(path, "rb") as file:
                    digest = base64.urlsafe_b64encode(hashlib.sha256(file.read()).digest())
                if (now := f"sha256={digest.decode().rstrip('=')}") != listed:
                    edits.append([name, now])
        except OSError:
            edits.append([name, ""])
    return edits


@functools.cache
def _package(folder: str) -> Package:
    files, home = _files(folder), os.path.abspath(os.path.dirname(folder))
    return {
        "version": version(folder),
        "digest": hashlib.sha256(repr([*files, *_edits(files, folder)]).encode()).hexdigest(),
        "listing": os.path.abspath(f"{folder}/RECORD"),
        "roots": sorted({f"{home}/{row[0].partition('/')[0]}" for row in files}),
    }


def dependencies(names: list[str], folders: dict[str, str]) -> list[str]:
    """Return the named packages that are installed, and all the packages that they need."""
    found = [name for name in dict.fromkeys(names) if name in folders]
    for name in found:
        needs = dict.fromkeys(_needs(folders[name]))
        found += [needed for needed in needs if needed in folders and needed not in found]
    return sorted(found)


def with_dependencies(names: list[str], folders: dict[str, str]) -> dict[str, Package]:
    """Describe these packages and their dependencies, which can change a cold start as much."""
    return {name: _package(folders[name]) for name in dependencies(names, folders)}


def main(arguments: list[str]) -> int:
    for folder in installed().values():
        compiled = (row[0] for row in _files(folder) if row[0].endswith(".so"))
        modules = {re.split(r"[/.]", path)[0] for path in compiled}
        for module in sorted(modules) if "numpy" in _needs(folder) else ():
            try:
                __import__(module)
            except Exception as error:
                print(f"{module}: {error}", file=sys.stderr, flush=True)
    return 0

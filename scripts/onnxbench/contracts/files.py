"""What is known of the files that a figure rests on."""

from __future__ import annotations

from typing import Literal

from typing_extensions import TypedDict

Kind = Literal["tree", "model", "code"]
"""How files are digested: all below some roots, a model with its data, or Python's syntax."""


class Watched(TypedDict):
    """Files that are in a fingerprint, as the plan found them."""

    kind: Kind
    paths: list[str]
    stamp: int
    """While it is the same, the files need not be read."""
    digest: str


class LoadedFile(TypedDict):
    """A module or a shared library that a worker loaded, and that no fingerprint covers."""

    path: str
    relative: str | None
    """To a folder in which the worker looks for modules, so that it can move with that folder."""
    digest: str


class Reach(TypedDict):
    """Where an implementation's files are."""

    watched: list[Watched]
    covered: list[str]
    """The files and folders that its fingerprint stands for."""
    search: list[str]
    """The folders in which its worker looks for modules, in order."""

"""What is known of the files that a figure rests on."""

from __future__ import annotations

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Kind = Literal["tree", "model", "code"]
"""How files are digested: all below some roots, a model with its data, or Python's syntax."""
Lookup = Literal["file", "listing", "module", "program"]
"""What a worker asked of a path: its content, a folder's names, or whether it can import or run it.
"""
Notes = dict[str, list[str]]
"""The paths and names that a worker touched, by the way it did. `worker/origins.py` lists those."""


class Watched(TypedDict):
    """Files that are in a fingerprint, as the plan found them."""

    kind: Kind
    paths: list[str]
    stamp: int
    """A stamp of the files. While it stays the same, they need not be read."""
    digest: str


class LoadedFile(TypedDict):
    """A file that a worker loaded or looked for, and that no fingerprint covers."""

    path: str
    relative: str | None
    """The path relative to a folder of the module search path, so that it can move with it."""
    digest: str
    """The file's digest, which is empty if there was no such file."""
    lookup: NotRequired[Lookup]
    """The kind of lookup, which is `file` unless it is given."""


class Reads(TypedDict, total=False):
    """What a worker found beyond its fingerprint. Its result holds while it would find the same."""

    loaded: list[LoadedFile]
    """The code, and the files of installed packages and of the system."""
    imports: dict[str, str]
    """The names that it imported or tried to, by how many folders of its search path have them."""
    reads_file: str
    """The name of the working file that has these two as they were before they were screened."""
    has_private_reads: bool
    """Whether that file also lists something that is not fit to be published."""


class KeptReads(Reads):
    """The content of the working file that `reads_file` names."""

    homes: list[str]
    private: list[tuple[Lookup, str, str]]
    """Each lookup, with its path and the digest of its answer."""


class Reach(TypedDict):
    """Where an implementation's files are."""

    watched: list[Watched]
    covered: list[str]
    """The files and folders whose code its fingerprint stands for."""
    search: list[str]
    """The folders in which its worker looks for modules, in order."""
    homes: list[str]
    """The folders from which it may reckon a path. What it read near one moves with that folder."""
    near: list[str]
    """The files and folders in which the kernel is asked what native code opens."""

"""What the built-in benchmarks and their metrics are called on screen.

Each has a `titles.toml` in its folder. No run stores titles, so an old run gets today's.
"""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from onnxbench import files


class Titles(NamedTuple):
    title: str
    metrics: Mapping[str, str]
    """By name, or by `NAME-ROLE` where a metric means something else for one role."""


@cache
def built_in() -> Mapping[str, Titles]:
    paths = files.PACKAGE.glob("benchmarks/*/titles.toml")
    return {path.parent.name: Titles(**tomllib.loads(path.read_text("utf-8"))) for path in paths}

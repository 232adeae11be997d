"""What the user asked for, whether through `onnxbench run`, `snakemake` or a `module`."""

from __future__ import annotations

import json
import os
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NotRequired, TypedDict

from onnxbench import files
from onnxbench.contracts.manifest import Settings
from onnxbench.engine import VARIABLE
from onnxbench.engine.internals import Workflow
from onnxbench.records import read_json
from onnxbench.resolver import layers, resolved
from onnxbench.resolver.layers import Layer


class Handover(TypedDict):
    """What `onnxbench run` tells the Snakefile."""

    flags: Settings
    files: list[str]
    """The names of the models that were given as arguments."""
    folder: str
    """Where the command was given."""
    directory: str | None
    configfiles: list[str]
    command: str
    answer_file: str
    bell: NotRequired[int]
    """A pipe that gets a byte when the manifest is written, so that the results can be shown."""
    bisection_margin: NotRequired[float | None]
    """The margin of a comparison of `bisect`, which overrides the config."""


@dataclass(frozen=True)
class Invocation:
    config: resolved.Config
    command: str
    answer_file: str | None
    """Where `onnxbench run` looks to learn which plan ran."""
    bell: int | None = None


def resolve(asked: Handover, paths: list[Path], *more: Layer) -> resolved.Config:
    """Resolve the config that a command asks for.

    The current folder may be any project's, with an unrelated config of its own.
    """
    flags = Layer(layers.FLAGS, dict(asked["flags"]), Path(asked["folder"]), tuple(asked["files"]))
    folder = Path(asked["directory"]) if asked["directory"] else None
    config = resolved.load([*map(Path, asked["configfiles"]), *paths], *more, flags, folder=folder)
    if "bisection_margin" in asked:
        own = {"margin": asked["bisection_margin"], "fail_on_worse": False}
        return replace(config, top=config.top.model_copy(update=own), is_bisection=True)
    return config


def _layer(source: str, values: object) -> Layer:
    return Layer(source, json.loads(json.dumps(values, default=str)), Path.cwd())


def read(workflow: Workflow, given: object) -> Invocation:
    """Read what the user asked for.

    The config files are read again, because Snakemake's merged `config` hides duplicate keys and
    each file's folder.
    """
    command = shlex.join(["snakemake", *sys.argv[1:]])
    if workflow.snakefile.parent != files.WORKFLOW:
        return Invocation(resolved.load([], _layer("the module's config", given)), command, None)
    paths, arguments = workflow.config_files, _layer("--config", workflow.config_arguments)
    if VARIABLE not in os.environ:
        return Invocation(resolved.load(paths, arguments, folder=Path.cwd()), command, None)
    asked: Handover = read_json(os.environ.pop(VARIABLE))
    config = resolve(asked, paths, arguments)
    return Invocation(config, asked["command"], asked["answer_file"], asked.get("bell"))

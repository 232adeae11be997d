"""What the user asked for, whether through `onnxbench run`, `snakemake` or a `module`."""

from __future__ import annotations

import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnxbench import files
from onnxbench.config import layers as config
from onnxbench.engine import VARIABLE
from onnxbench.records import Json, read_json


@dataclass(frozen=True)
class Request:
    config: config.Config
    command: str
    answer_file: str | None
    """Where `onnxbench run` looks to learn which plan ran."""


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def read(workflow: Any, given: Json) -> Request:
    """Files are read again, as Snakemake's merged `config` hides duplicates and their folders."""
    asked = read_json(os.environ.pop(VARIABLE)) if VARIABLE in os.environ else {}
    paths = [*map(Path, asked.get("configfiles", ()))]
    if Path(str(workflow.main_snakefile)).resolve().parent == files.WORKFLOW:
        paths += map(Path, workflow.overwrite_configfiles or ())
        layers = [config.layer(_plain(workflow.config_settings.config), "--config", Path.cwd())]
    else:
        layers = [config.layer(_plain(given), "the module's config", Path.cwd())]
    if asked:
        layers.append(config.layer(asked["flags"], config.FLAGS, Path(asked["folder"])))
    command = asked.get("command") or shlex.join(["snakemake", *sys.argv[1:]])
    return Request(config.load(paths, *layers), command, asked.get("answer_file"))

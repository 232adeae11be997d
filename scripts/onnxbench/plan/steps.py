"""A job that prepares something for the samples: a model, or its inputs and reference."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from onnxbench import records
from onnxbench.store import digests, watch
from onnxbench.store.memo import Memo


def slug(*parts: object) -> str:
    """A piece of a path that shells and wildcards leave alone. It need not be unique."""
    text = unicodedata.normalize("NFKD", "-".join(str(part) for part in parts if part != ""))
    return re.sub(r"[^A-Za-z0-9_]+", "-", text.encode("ascii", "ignore").decode())[:60].strip("-")


def key(label: str, identity: object) -> str:
    return f"{slug(label) or 'x'}-{digests.of_value(identity)[:16]}"


@dataclass(frozen=True)
class Step:
    key: str
    output: str
    """The JSON file that it writes last, in a folder of its own."""
    maker: str
    """The module whose `make(spec)` fills that folder, and returns the file's content."""
    spec: Mapping[str, object]
    """The maker also finds `folder` in it, and under `needs` the outputs of the steps below.

    If the files under `watched` change after the plan, nothing that was made from them is kept.
    """
    needs: tuple[Step, ...] = ()
    disk_bytes: int = 0
    memory_bytes: int = 0
    """The size of the model and the inputs that it holds."""

    @property
    def folder(self) -> str:
        return os.path.dirname(self.output)

    def is_done(self, memo: Memo) -> bool:
        """False too if what it wrote was deleted or altered since."""
        try:
            made = records.read_json(self.output)
            sealed = memo.model(watch.sealed_files(self.output, made))
            if made["seal"] != watch.seal(made, sealed):
                return False
            if "unavailable" in made or any(
                os.path.getsize(f"{self.folder}/{name}") != size
                for name, size in made["files"].items()
            ):
                return False
            if "sha256" not in made or not made["files"]:
                return True
            paths = digests.model_files(str(self.spec["path"]), made["data_files"])
            return bool(memo.model(paths) == made["sha256"])
        except (OSError, ValueError, KeyError, AttributeError):
            return False

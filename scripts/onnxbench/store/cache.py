"""The user's cache folder, which a container or a cluster's node may not let us write to."""

from __future__ import annotations

import tempfile
from pathlib import Path

from platformdirs.unix import Unix

from onnxbench.errors import Refused


def folder() -> Path:
    """Return the cache folder, following XDG on macOS too, as uv and huggingface_hub do."""
    try:
        return Unix().user_cache_path
    except RuntimeError:
        raise Refused("this user has no home folder. Set HOME or XDG_CACHE_HOME.") from None


def is_writable(path: Path) -> bool:
    """Say whether a folder can be written to, and create it if it is missing."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError:
        return False
    return True

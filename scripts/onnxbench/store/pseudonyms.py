"""Stand-ins for secrets and host names. They show whether two values are equal, and no more.

They are digests under a key that is never published, so that a guess cannot be tried against them.
Each user has one key. A working folder keeps a copy, for its jobs on other machines.
"""

from __future__ import annotations

import os

from onnxbench import records
from onnxbench.store import layout

HIDDEN = "hidden:"
"""The prefix of the stand-in for a value."""
_KEY = f"{layout.STATE}/key"
_NODES = f"{layout.STATE}/nodes"
_KEY_BYTES = 32
_NEW_KEY = os.urandom(_KEY_BYTES)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _user_key() -> bytes:
    from onnxbench.store import cache

    path = cache.folder() / "onnxbench" / "key"
    if not path.exists() and cache.is_writable(path.parent):
        records.write_bytes(path, _NEW_KEY)
        path.chmod(0o600)
    return _read(str(path))[:_KEY_BYTES] or _NEW_KEY


def keep_key(directory: str) -> None:
    """Give a working folder its copy of the key."""
    if not _read(path := f"{directory}/{_KEY}"):
        records.write_bytes(path, _user_key())


def digest(value: str) -> str:
    import hashlib

    key = _read(_KEY)[:_KEY_BYTES] or _user_key()
    return hashlib.blake2b(value.encode(errors="backslashreplace"), key=key).hexdigest()


def hidden(value: str) -> str:
    return value if value.startswith(HIDDEN) else HIDDEN + digest(value)[:8]


def node_name() -> str:
    """Return this machine's real name, as SLURM knows it. The name is never published."""
    return os.environ.get("SLURMD_NODENAME") or os.uname().nodename


def node() -> str:
    return f"node-{digest(node_name())[:8]}"


def remember_node() -> None:
    """Note this node's real name, so that a later run can send further samples to it."""
    records.write_bytes(f"{_NODES}/{node()}", node_name().encode())


def name_of_node(pseudonym: str) -> str | None:
    """Return a node's real name, or None if no job of this working folder has run there."""
    return _read(f"{_NODES}/{os.path.basename(pseudonym)}").decode() or None

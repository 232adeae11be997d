"""The processes that a process has started. The launcher and the worker both import this."""

from __future__ import annotations

import os


def children(pid: int) -> list[int]:
    """Those that are alive, as Linux lists them. Elsewhere, none."""
    found: list[int] = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
    except OSError:
        pass
    return found

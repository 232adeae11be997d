"""Spare the garbage collector in processes that mostly import and exit. Workers never do this."""

from __future__ import annotations

import atexit
import gc

THRESHOLD = 200_000


def relax() -> None:
    gc.set_threshold(THRESHOLD)
    atexit.register(gc.freeze)

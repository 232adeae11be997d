"""Learn from Linux which files are opened in some folders, whatever code or program opens them.

The kernel does not say who opened a file, so `reads.py` wants to see that happen twice.
"""

from __future__ import annotations

import ctypes
import os
import struct

_IN_OPEN, _IN_ISDIR = 0x20, 0x40000000
_EVENT = struct.Struct("iIII")


class Openings:
    def __init__(self, places: list[str]) -> None:
        library = ctypes.CDLL(None)
        self._descriptor = library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        add = library.inotify_add_watch
        self._places = {add(self._descriptor, os.fsencode(p), _IN_OPEN): p for p in places}
        self._places.pop(-1, None)

    def take(self) -> set[str]:
        """Return the files that were opened since the last call, other than hidden ones."""
        paths = set()
        while self._places:
            try:
                data, position = os.read(self._descriptor, 1 << 16), 0
            except BlockingIOError:
                break
            while position < len(data):
                watch, mask, _, size = _EVENT.unpack_from(data, position)
                position += _EVENT.size + size
                name = os.fsdecode(data[position - size : position].rstrip(b"\0"))
                if mask & _IN_OPEN and not mask & _IN_ISDIR and not name.startswith("."):
                    paths.add(os.path.join(self._places[watch], name).rstrip("/"))
        return paths

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

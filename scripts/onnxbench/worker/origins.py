"""The files that this process has loaded: modules and shared libraries. Ask after all timing."""

from __future__ import annotations

import os
import sys

_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/"
_STANDARD = os.path.dirname(os.__file__) + "/"


def _modules() -> list[str]:
    spaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    paths = [getattr(s.get("__loader__"), "archive", None) or s.get("__file__") for s in spaces]
    return [path for path in paths if isinstance(path, str)]


def _shared_libraries() -> list[str]:
    """By the names under which they were opened, so that a link which is turned shows too."""
    if sys.platform != "linux":
        return []
    import ctypes

    names: list[str] = []

    def note(entry: list[bytes | None], *_: object) -> int:
        names.append(os.fsdecode(entry[1] or b""))  # dl_phdr_info: an address, then the name
        return 0

    entry_type = ctypes.POINTER(ctypes.c_char_p)
    visit = ctypes.CFUNCTYPE(ctypes.c_int, entry_type, ctypes.c_size_t, ctypes.c_void_p)
    ctypes.CDLL(None).dl_iterate_phdr(visit(note), None)
    return [name for name in names if "/" in name]


def _absolute(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.abspath(os.path.join(os.path.realpath(folder), name) if "../" in path else path)


def uncovered(covered: list[str]) -> list[str]:
    """All but Python's own, ours, and those in `covered`, which are files and folders."""
    roots = {*covered, *map(os.path.realpath, covered)}

    def is_covered(path: str) -> bool:
        if path.startswith(_OURS) or (path.startswith(_STANDARD) and "-packages/" not in path):
            return True
        while path and path not in roots:
            path, _, name = path.rpartition("/")
            if name.startswith(".") or name.endswith(".pyc"):  # a folder's digest leaves these out
                return False
        return bool(path)

    paths = set(map(_absolute, [*_modules(), *_shared_libraries()]))
    return sorted(path for path in paths if not is_covered(path))

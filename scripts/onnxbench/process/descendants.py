"""A process's children and threads. The launcher and the worker both import this."""

from __future__ import annotations

import os


def children(pid: int) -> list[int]:
    """Return a process's live children, as Linux lists them. Other systems give none."""
    found: list[int] = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
    except OSError:
        pass
    return found


def pin_threads(pid: int, core: int) -> None:
    """Put every thread of a process on one core. Linux keeps an affinity for each thread."""
    for thread in map(int, os.listdir(f"/proc/{pid}/task")):
        try:
            os.sched_setaffinity(thread, {core})
        except ProcessLookupError:
            pass  # it has ended


def seat_threads(core: int) -> None:
    """Move the calling thread to a core and this process's other threads off it, but bind none.

    Threads that the library has bound itself are left alone.
    """
    allowed, moved = os.sched_getaffinity(0), []
    if core in allowed and len(allowed) > 1:
        for thread in map(int, os.listdir("/proc/self/task")):
            try:
                if thread != os.getpid() and os.sched_getaffinity(thread) == allowed:
                    os.sched_setaffinity(thread, allowed - {core})
                    moved.append(thread)
            except ProcessLookupError:
                pass  # it has ended
        os.sched_setaffinity(0, {core})
        for thread in (*moved, 0):
            try:
                os.sched_setaffinity(thread, allowed)
            except ProcessLookupError:
                pass


def family() -> set[int]:
    """Return all live processes below this one, and those that it left behind in its group."""
    own, found = os.getpid(), []
    if os.getpgrp() == own and os.path.isdir("/proc/self"):
        for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
            try:
                if os.getpgid(pid) == own:
                    found.append(pid)
            except OSError:
                pass
    found = found or [own]
    for pid in found:
        found += [child for child in children(pid) if child not in found]
    return set(found) - {own}

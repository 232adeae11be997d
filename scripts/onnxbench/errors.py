"""The error that users are meant to read."""

from __future__ import annotations


class Refused(Exception):
    """Input that cannot be used. The message names the cause; the exit status is 2."""


def unknown(kind: str, name: str, known: list[str]) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest one that is."""
    import difflib

    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    if nearest:
        return f"unknown {kind} '{name}'; did you mean '{nearest[0]}'?"
    return f"unknown {kind} '{name}'; the choices are: {', '.join(known) or 'none'}"

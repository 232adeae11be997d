"""Names for the folders of cases and steps: a readable part, and a digest of their identity."""

from __future__ import annotations

import re
import unicodedata

from onnxbench.store import digests


def slug(*parts: object) -> str:
    """Return a piece of a path that shells and wildcards leave alone. It need not be unique."""
    text = unicodedata.normalize("NFKD", "-".join(str(part) for part in parts if part != ""))
    return re.sub(r"[^A-Za-z0-9_]+", "-", text.encode("ascii", "ignore").decode())[:60].strip("-")


def key(label: str, identity: object) -> str:
    return f"{slug(label) or 'x'}-{digests.of_value(identity)[:16]}"

"""Tell whether files are still what the plan saw. They are read only if their stamps differ."""

from __future__ import annotations

import os

from onnxbench.store import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    from onnxbench.contracts.files import Kind, Watched


def _walk(folder: str, above: tuple[str, ...]) -> Iterator[str]:
    """Yield a folder's files, except in hidden folders and our results.

    Links are followed, unless they lead back up.
    """
    real = f"{os.path.realpath(folder)}/"
    if any(each.startswith(real) for each in above) or not os.access(folder, os.R_OK | os.X_OK):
        return
    with os.scandir(folder) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_symlink() and not os.path.exists(entry.path):
            continue
        if entry.is_file() and not entry.name.endswith(".pyc"):
            yield entry.path
        elif entry.is_dir() and entry.name[0] != "." and entry.name != "__pycache__":
            is_ours = entry.name == layout.RESULTS and os.path.isdir(f"{folder}/{layout.WORK}")
            yield from () if is_ours else _walk(entry.path, (*above, real))


def files_under(root: str) -> list[str]:
    return list(_walk(root, ())) if os.path.isdir(root) else [root] * os.path.isfile(root)


def files_of(kind: Kind, paths: list[str]) -> list[str]:
    return [path for root in paths for path in files_under(root)] if kind == "tree" else paths


def stamp(paths: Iterable[str]) -> int:
    """Return a stamp that changes when these files do.

    It includes the change time, which catches a rewrite that keeps the size and restores the
    modification time.
    """
    found = map(os.stat, paths)
    return hash(tuple((s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in found))


def digest(kind: Kind, paths: list[str]) -> str:
    """Digest these files' content, wherever they lie."""
    from onnxbench.store import digests

    if kind == "model":
        return digests.of_model(paths)
    if kind == "tree":
        found = ((root, path) for root in paths for path in files_under(root))
        return digests.of_value([[p[len(root) :], digests.of_file(p)] for root, p in found])
    from pathlib import Path

    from onnxbench.store import syntax

    return digests.of_value(sorted(syntax.read(Path(path))[0] for path in paths))


def changed(watched: Iterable[Watched]) -> str | None:
    """Return the first file or folder whose content is no longer what the plan saw, or None."""
    for each in watched:
        kind, paths = each["kind"], each["paths"]
        try:
            files = files_of(kind, paths)
            if stamp(files) != each["stamp"] and digest(kind, paths) != each["digest"]:
                return max(files, key=os.path.getctime, default=paths[0])
        except OSError as error:
            return str(error.filename)
    return None


def sealed_files(output: str, made: Mapping[str, object]) -> list[str]:
    """Return the files that a step wrote beside its `output`.

    A model's files have their own digest in the output.
    """
    written = made.get("files")
    names = written if isinstance(written, dict) and "sha256" not in made else ()
    return [f"{os.path.dirname(output)}/{name}" for name in sorted(names)]


def seal(made: Mapping[str, object], files_digest: str) -> str:
    """Return a checksum that shows any later damage to a step's output or `sealed_files`."""
    from onnxbench.store import digests

    return digests.of_value([{k: v for k, v in made.items() if k != "seal"}, files_digest])

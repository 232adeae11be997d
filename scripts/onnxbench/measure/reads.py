"""Turn a worker's notes of what it touched into the files that its result depends on."""

from __future__ import annotations

import os

from onnxbench import records
from onnxbench.store import layout, loaded, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import LoadedFile, Lookup, Notes, Reach, Reads

_DEVICES = ("/dev/null", "/dev/urandom", "/dev/tty")
_PUBLIC = ("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/etc/ld.so.cache", "/etc/os-release")
"""Files of the system whose names and digests say nothing of their user."""
_UNSURE = ("word", "held", "near")
"""The notes that may name what the worker never read. Such a path counts only if it is a file."""


class Changed(Exception):
    """A file is not what it was earlier in this run."""


def skipped(case: Case) -> list[str]:
    """Return the files and folders that need no note, as the plan made or digested them."""
    models = [path for each in case.get("watched", ()) for path in each["paths"]]
    folders = _spelt([layout.MODELS, layout.REFERENCES, layout.STATE, "/proc", "/sys"])
    files = _spelt(filter(None, [case["model_path"], *models, *_DEVICES]))
    return [*(f"{folder}/" for folder in folders), *files]


def _spelt(paths: Iterable[str]) -> set[str]:
    return {resolve(path) for path in paths for resolve in (os.path.abspath, os.path.realpath)}


def merged(*notes: Notes) -> Notes:
    kinds = {kind for each in notes for kind in each}
    return {kind: sorted({p for each in notes for p in each.get(kind, ())}) for kind in kinds}


def _normal(path: str) -> str:
    """Normalize a path.

    Links are kept, so that a redirected link shows as a change, unless `..` leads out of them.
    """
    folder, name = os.path.split(path)
    return os.path.abspath(os.path.join(os.path.realpath(folder), name) if "../" in path else path)


def _is_under(path: str, roots: set[str]) -> bool:
    """Say whether a root's digest covers this path. It omits bytecode and hidden folders."""
    while path and path not in roots:
        path, _, name = path.rpartition("/")
        if name.startswith(".") or name.endswith(".pyc"):
            return False
    return bool(path)


def _lookups(notes: Notes, case: Case) -> Iterator[tuple[str, Lookup, str]]:
    """Yield each note that no fingerprint covers, with its kind of lookup and its path."""
    reach, ours = case["reach"], _spelt(skipped(case))
    whole = ours | _spelt(path for each in reach["watched"] for path in each["paths"])
    code = whole | _spelt(reach["covered"])
    folders = _spelt(notes.get("folder", ())) - _spelt(reach["search"])
    names = notes.get("import", ())
    elsewhere = [f"{f}/{n}" for f in filter(os.path.isdir, folders) for n in names]
    libraries = [each for each in os.environ.get("LD_LIBRARY_PATH", "").split(":") if each]
    ways: dict[str, tuple[Lookup, list[str]]] = {
        "code": ("file", []),
        "file": ("file", []),
        "listing": ("listing", libraries),
        "module": ("module", elsewhere),
        **{kind: ("file", []) for kind in _UNSURE},
    }
    given: set[tuple[Lookup, str]] = set()
    for kind, (lookup, more) in ways.items():
        for path in sorted(set(map(_normal, [*notes.get(kind, ()), *more]))):
            if (lookup, path) in given or (kind in _UNSURE and not os.path.isfile(path)):
                continue
            given.update((lookup, each) for each in _spelt([path]))
            if not _is_under(path, code if kind in ("code", *_UNSURE) else whole):
                yield kind, lookup, path
    yield from (("program", "program", name) for name in sorted(notes.get("program", ())))


def _is_own_product(path: str, written: set[str]) -> bool:
    """Say whether the worker wrote this path, a file in it, or a parent folder that is gone."""
    return any(
        f"{each}/".startswith(f"{path}/")
        or (path.startswith(f"{each}/") and not os.path.exists(each))
        for each in written
    )


def _published(
    kind: str, lookup: Lookup, path: str, digest: str, reach: Reach
) -> LoadedFile | None:
    """Describe a file for the record, or return None if it is private.

    Code may be published, and so may the files of installed packages and of the system.
    """
    is_installed = "-packages/" in path and not path.endswith("direct_url.json")
    if lookup == "program":
        return None
    if path.startswith(_PUBLIC) and loaded.is_each_node_s_own(path):
        relative = None
    elif not (kind == "code" or is_installed) or not (
        relative := loaded.relative_name(path, reach)
    ):
        return None
    file: LoadedFile = {"path": path, "relative": relative, "digest": digest}
    return file if lookup == "file" else {**file, "lookup": lookup}


class Seen:
    """What this run has found so far. With `is_shared`, the plan and all launchers share it."""

    def __init__(self, is_shared: bool = True) -> None:
        known = records.read_json(loaded.SEEN) if is_shared and os.path.exists(loaded.SEEN) else {}
        self._salt: str = known.get("salt") or os.urandom(16).hex()
        self._files: dict[str, tuple[int, str]] = known.get("files", {})
        self._answers: dict[str, dict[str, str]] = known.get("answers", {})
        self._doubts: list[str] = known.get("doubts", [])
        """The paths for which a sample has been taken again."""
        self._has_grown = False
        self.is_sure = True
        """False once a worker must run again, as nobody can tell what it read."""

    def _digest(self, path: str) -> str:
        stamp, before = watch.stamp([path]), self._files.get(path)
        if not before or before[0] != stamp:
            self._files[path], self._has_grown = (stamp, loaded.digest(path)), True
        return self._files[path][1]

    def _require_same(self, group: str, name: str, answer: str) -> None:
        known = self._answers.setdefault(group, {})
        self._has_grown |= name not in known
        if known.setdefault(name, answer) != answer:
            raise Changed(name)

    def _has_doubted(self, doubt: str) -> bool:
        """Say whether this doubt came up before. If not, note it, so that the worker runs again."""
        if doubt in self._doubts:
            return True
        self._doubts.append(doubt)
        self.is_sure, self._has_grown = False, True
        return False

    def _counts(self, lookup: Lookup, path: str, written: set[str], started_at: float) -> bool:
        """Say whether a result depends on this file.

        A file that is written while a worker runs, twice over, is taken for the library's own
        product.
        """
        is_there = os.path.exists(path)
        has_content = is_there and (lookup == "listing" or not os.path.isdir(path))
        is_new = has_content and os.path.getctime(path) > started_at
        if (is_new or not is_there) and _is_own_product(path, written):
            self._has_grown |= self._answers.get(lookup, {}).pop(path, None) is not None
            return False
        if is_new and path not in self._answers.get(lookup, {}):
            self._has_doubted(f"written {path}")
            return False
        return True

    def reads(self, notes: Notes, case: Case, started_at: float) -> Reads:
        """Return what a worker read. Raises `Changed` if an earlier worker found something else."""
        reach, look = case["reach"], loaded.Answers(self._digest)
        written = set(map(_normal, notes.get("written", ())))
        imports = look.imports(notes.get("import", ()), reach["search"])
        for count, names in imports.items():
            for name in names.split():
                self._require_same(":".join(reach["search"]), f"the module {name}", count)
        reads: Reads = {"loaded": [], "imports": imports}
        private: list[tuple[Lookup, str, str]] = []
        for kind, lookup, path in _lookups(notes, case):
            if lookup != "program" and not self._counts(lookup, path, written, started_at):
                continue
            if kind == "near" and not self._has_doubted(f"opened {path}"):
                continue  # an editor may have opened it
            answer = look.of(lookup, path)
            is_above = any(f"{each}/".startswith(f"{path}/") for each in reach["search"])
            if answer == loaded.FOLDER and is_above:
                continue
            if not (lookup == "program" or loaded.is_each_node_s_own(path)):
                self._require_same(lookup, path, answer)
            if file := _published(kind, lookup, path, answer, reach):
                reads["loaded"].append(file)
            else:
                private.append((lookup, path, answer))
        if not (imports or reads["loaded"] or private):
            return reads
        from onnxbench.store import digests

        kept = {**reads, "homes": reach["homes"], "private": private}
        name = digests.of_value([self._salt, kept])[:32]
        if not os.path.exists(loaded.kept_path(name)):
            records.write_json(loaded.kept_path(name), kept)
        return {**reads, "reads_file": name, "has_private_reads": bool(private)}

    def save(self) -> None:
        if self._has_grown:
            known = {"files": self._files, "answers": self._answers, "doubts": self._doubts}
            records.write_json(loaded.SEEN, {**known, "salt": self._salt})

"""Look up what requirements stand for today, giving rivals the same releases of what they share.

A shared release is a preference to uv, so it gives way wherever the user's requirements conflict.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from onnxbench import files, records
from onnxbench.libraries import environments, requirements
from onnxbench.libraries.environments import Environment, LookedUp
from onnxbench.libraries.implementations import Implementations
from onnxbench.libraries.installer import Installer, InstallerFailed
from onnxbench.libraries.installing import CHECK_THEM, Resolution
from onnxbench.measure import packages
from onnxbench.store import digests
from onnxbench.store.memo import Memo

_LIBRARIES = ["onnx", "onnx_ir", "onnxruntime", "tract"]
_PIN = re.compile(r"(?m)^([\w.-]+)==([^\s;]+)")
_AS_PIP = "--index-strategy=unsafe-best-match"


def _canonical(versions: Mapping[str, str]) -> dict[str, str]:
    return {canonicalize_name(name): version for name, version in versions.items()}


def _without_login(address: str) -> str:
    return re.sub(r"^.*://([^/]*@)?", "", address).rstrip("/")


class _Lookup:
    """The lookup of one environment's requirements. If it fails, the last result stands."""

    def __init__(self, environment: Environment, shared: set[str], memo: Memo) -> None:
        self.environment, self.memo = environment, memo
        self.own = set(environment.names) - shared
        """The packages being measured, which get the newest release that their lines allow."""
        self.resolution, self.failure = environment.looked_up()["resolution"], ""
        is_built = not environment.problem()
        self._uv = Installer(environment.order["has_own_index"], is_patient=not is_built)
        # To refresh everything would also build the metadata of each local folder again.
        remote = self.resolution["remote"] if self.resolution and is_built else None
        self._refresh = [f"--refresh-package={n}" for n in remote] if remote else ["--refresh"]
        if self._uv.is_offline:
            self._refresh = []

    def versions(self) -> Mapping[str, str]:
        return self.resolution["versions"] if self.resolution else {}

    def _compile(self, preferred: Mapping[str, str], *flags: str, excluded: str = "") -> str:
        order = self.environment.order
        with tempfile.TemporaryDirectory() as folder:
            output, excludes = Path(folder, "resolved.txt"), Path(folder, "excluded.txt")
            output.write_text("".join(f"{n}=={v}\n" for n, v in preferred.items()))
            excludes.write_text(excluded)
            command = ["pip", "compile", "-", "--no-header", "--no-annotate", "-o", str(output)]
            command += ["--python", order["python"] or sys.executable, "--excludes", str(excludes)]
            command += [*order["flags"], *flags, *self._refresh]
            self._uv.run(*command, lines=order["lines"], seeks_python=bool(order["python"]))
            return output.read_text()

    def _index_flags(self) -> list[str]:
        """Return the flags that make uv search all of pip's indexes, where that is safe.

        pip takes the best release from all indexes, but to do so it asks each index for every name.

        uv asks no further once an extra index has a name, though it may hold only an old NumPy. So
        pip's way is taken unless an extra index serves a name that we do not know to be public.
        """
        extras = set(map(_without_login, self._uv.indexes.pip_extras))
        if not extras or self.environment.has_own_extra_index:
            return []
        listed = "\n".join(path.read_text() for path in (files.WORKFLOW / "envs").glob("*.txt"))
        public = "\n".join(name for name, _ in _PIN.findall(listed))
        text = self._compile({}, "--emit-index-annotation", excluded=public)
        used = set(map(_without_login, re.findall(r"# from (\S+)", text)))
        return [] if used & extras else [_AS_PIP]

    def _resolved(self, preferred: Mapping[str, str], flags: list[str]) -> Resolution:
        wishes = {name: version for name, version in preferred.items() if name not in self.own}
        text = self._compile(wishes, "--generate-hashes", *flags)
        entries, remote = [], []
        for entry in text.replace("\\\n", " ").splitlines():
            if paths := requirements.local_paths(entry, "."):  # by content, wherever they lie
                unknown = (path for path in paths if path not in self.environment.order["sources"])
                entries += [environments.written_by_hand(path, self.memo) for path in unknown]
            else:
                entries.append(re.sub(r"://[^/]*@", "://", entry))
                remote += re.findall(r"^([\w.-]+)(?:==| @ (?!git\+))", entry)
        digest, versions = digests.of_value(sorted(entries)), dict(_PIN.findall(text))
        return {"digest": digest, "versions": versions, "remote": remote, "flags": flags}

    def start(self, preferred: Mapping[str, str]) -> None:
        try:
            self.resolution = self._resolved(preferred, self._index_flags())
        except InstallerFailed as error:
            self.failure = f"{error}; {CHECK_THEM}"
            if version := self.environment.python_version:
                self.failure += f", or install Python {version} if that is missing"
        self._refresh = []

    def under(self, preferred: Mapping[str, str]) -> Resolution | None:
        """Return what the requirements would resolve to with other preferred releases."""
        if self.failure or not self.resolution:
            return self.resolution
        try:
            return self._resolved(preferred, self.resolution["flags"])
        except InstallerFailed:
            return self.resolution


def _agree_on(name: str, lookups: Sequence[_Lookup], preferred: dict[str, str]) -> None:
    """Where one rival's requirements force a release, the others take it too if all can."""
    users = [each for each in lookups if name in each.versions()]
    found = {each.versions()[name] for each in users}
    forced = {each.versions()[name] for each in users if name in each.own}
    if len(found) < 2 or len(forced) > 1:
        return
    for version in sorted(forced or found - {preferred.get(name, "")}, key=Version):
        others = [each for each in users if each.versions()[name] != version]
        tried = [each.under({**preferred, name: version}) for each in others]
        if all(each and each["versions"].get(name, version) == version for each in tried):
            preferred[name] = version
            for lookup, resolution in zip(others, tried, strict=True):
                lookup.resolution = resolution
            return


def _fixed_versions(implementations: Implementations, names: Iterable[str]) -> dict[str, str]:
    """Return the package versions of the rivals whose environments we do not build.

    The workflow's own versions come last.
    """
    rivals = [implementations[name] for name in names if not implementations.environment(name)]
    rivals.sort(key=lambda rival: not rival.python)
    return _canonical({name: each.packages[name] for each in rivals for name in each.uses})


def look_up(implementations: Implementations, names: Sequence[str]) -> None:
    """Store what each of these implementations' environments must hold. Only a run does this."""
    found = {e.key: e for e in map(implementations.environment, names) if e and not e.obstacle}
    if not found:
        return
    installed, fixed = packages.installed(), _fixed_versions(implementations, names)
    preferred = _canonical({name: packages.version(at) for name, at in installed.items()}) | fixed
    below = packages.dependencies(_LIBRARIES, installed)
    shared = {str(canonicalize_name(name)) for name in below if name not in _LIBRARIES}
    lookups = [_Lookup(each, shared, implementations.memo) for each in found.values()]
    # Not in a `with`, which would make Ctrl-C wait for uv.
    list(ThreadPoolExecutor(8).map(lambda lookup: lookup.start(preferred), lookups))
    for name in sorted({name for each in lookups for name in each.versions()} - fixed.keys()):
        _agree_on(name, lookups, preferred)
    for each in lookups:
        stored: LookedUp = {"resolution": each.resolution, "failure": each.failure}
        records.write_json(each.environment.lookup_file, stored)

"""The one loader: a results folder or an archive, of any release, becomes a typed `Run`."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from onnxbench import records
from onnxbench.contracts.manifest import Manifest
from onnxbench.contracts.record import Record
from onnxbench.errors import Refused
from onnxbench.runs import migration, unpacking
from onnxbench.runs.rescreening import Rescreening
from onnxbench.runs.run import Run
from onnxbench.store import layout

MANIFEST = os.path.basename(layout.MANIFEST)
_MANIFEST_KEYS = ("comparisons", "benchmarks", "config", "host", "digest", "job_spans")
_RAW = os.path.basename(layout.RAW)


@dataclass(frozen=True)
class Source:
    """A run, with the files that it was loaded from."""

    run: Run
    contents: dict[str, bytes]
    """The manifest and the records by their paths in a results folder: byte for byte, unless an
    earlier release wrote them. Those are screened again."""

    def contradicts(self, folder: Path) -> bool:
        """Say whether `folder` has another run's content under one of this run's paths."""
        for member, content in self.contents.items():
            if (folder / member).exists() and (held := (folder / member).read_bytes()) != content:
                try:
                    if _identity(records.parse(held, member, ())) != _identity(json.loads(content)):
                        return True
                except (records.Damaged, LookupError, TypeError, AttributeError):
                    return True
        return False


def _identity(document: records.Json) -> object:
    """Return what tells one manifest or record from another, however it was screened."""
    if "comparisons" in document:
        return [document.get(key) for key in ("digest", "records_digest", "created_at")]
    values = [entry.get("value") for entry in document["metrics"].values()]
    return [*map(document.get, ("run_id", "fingerprint", "started_at")), values]


def results_folder(path: Path) -> Path:
    """Return the results folder, given that folder or the working folder that holds it."""
    return path if (path / MANIFEST).exists() else path / layout.RESULTS


@cache
def _validator(contract: Any) -> TypeAdapter[list[object]]:
    """Return a contract's validator. It wraps a list, as a TypedDict takes no config here."""
    return TypeAdapter(list[contract], config=ConfigDict(strict=True, allow_inf_nan=False))


def _check_types(document: object, contract: type) -> None:
    try:
        _validator(contract).validate_json(json.dumps([document]))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        if first["type"] == "missing":
            raise records.Damaged(f"its '{place}' is missing") from None
        raise records.Damaged(f"its '{place}' is wrong ({first['msg'].lower()})") from None


def _check_manifest(manifest: Manifest) -> None:
    """Check the rules of a manifest that its types do not express."""
    if not all(benchmark.isidentifier() for benchmark in manifest["benchmarks"]):
        raise records.Damaged("it names a benchmark that cannot exist")
    for path in map(PurePosixPath, records.listed(manifest)):
        if path.parts[:1] != (_RAW,) or ".." in path.parts or path.suffix != ".json":
            raise records.Damaged(f"the record {path} lies outside the run")
    for comparison in manifest["comparisons"]:
        if not (facts := manifest["benchmarks"].get(comparison["benchmark"])):
            raise records.Damaged(f"it does not describe the benchmark {comparison['benchmark']}")
        for case in comparison["cases"]:
            if not (case["unavailable"] or case["records"]):
                raise records.Damaged(f"a case of {case['implementation']} has no records")
            if unknown := set(case["metrics"]) - facts["metrics"].keys():
                raise records.Damaged(f"it does not describe the metric {min(unknown)}")


def _rows(manifest: Manifest) -> int:
    """Count the summary's rows. A row of the samples table counts as a tenth of a row."""
    cases = (case for comparison in manifest["comparisons"] for case in comparison["cases"])
    return sum(len(case["metrics"]) * (10 + len(case["records"])) for case in cases) // 10


def _read(
    name: Path,
    fetch: Callable[[str], bytes],
    trusted: bool,
    count_rows: Callable[[int], None],
    work: str | None = None,
) -> Source:
    """Read a run through `fetch`. `work` is the folder in which it was made, if that is known."""
    contents: dict[str, bytes] = {}
    rescreening = Rescreening(work)

    @contextmanager
    def reading(member: str) -> Iterator[None]:
        try:
            yield
            return
        except (FileNotFoundError, NotADirectoryError):
            problem = "is missing"
        except records.Damaged as error:
            problem = f"is damaged: {error}"
        except OSError as error:
            problem = f"cannot be read: {error.strerror}"
        remedy = "Finish the run, or run it again." if name.is_dir() else "Copy the archive again."
        raise Refused(f"{name} does not hold a complete run: {member} {problem}. {remedy}")

    def parse(member: str, *required: str) -> Any:
        contents[member] = fetch(member)
        return records.parse(contents[member], f"{name}: {member}", required)

    def screened(member: str, document: Any, screen: Callable[[Any], records.Json]) -> Any:
        if (found := screen(document)) is not document:
            contents[member] = json.dumps(found).encode()
        return found

    with reading(MANIFEST):
        stored = parse(MANIFEST, *_MANIFEST_KEYS)
        if not trusted:
            _check_types(stored, migration.AnyManifest)
        manifest = cast(Manifest, migration.manifest(stored))
        if not trusted:
            _check_types(manifest, Manifest)
        _check_manifest(manifest)
        manifest = screened(MANIFEST, manifest, rescreening.manifest)
    count_rows(_rows(manifest))
    found: dict[str, Record] = {}
    for case in (case for comparison in manifest["comparisons"] for case in comparison["cases"]):
        for path in (*case["records"], *case["run_off"]):
            with reading(path):
                found[path] = cast(Record, migration.record(parse(path)))
                if not trusted:
                    _check_types(found[path], Record)
                records.check_record(found[path], case["metrics"])
                found[path] = screened(path, found[path], rescreening.record)
    return Source(Run(manifest, found), contents)


def read(path: Path, trusted: bool = False) -> Source:
    """Read a run. `trusted` skips the check of types, for what was just written or checked."""
    if path.is_dir():
        folder = results_folder(path)
        with blaming(path):
            work = str(folder.absolute().parent)
            return _read(path, lambda n: (folder / n).read_bytes(), trusted, lambda _: None, work)
    if not path.exists():
        raise Refused(f"{path} does not exist. Give a results folder or an archive.")
    try:
        opened = zipfile.ZipFile(path)
    except unpacking.FAULTS:
        raise Refused(
            f"{path} is not an archive, or is cut short. `onnxbench archive` makes one."
        ) from None
    with opened, blaming(path):
        archive = unpacking.Archive(path, opened)
        return _read(path, archive.read, trusted, archive.count_rows)


@contextmanager
def blaming(*paths: Path) -> Iterator[None]:
    """Refuse a run whose parts are well formed but lack something or contradict each other."""
    try:
        yield
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        what = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise Refused(
            f"{' or '.join(map(str, paths))} seems damaged: its manifest and records do not fit "
            f"together ({what})."
        ) from error

"""Make the results folder of an earlier release safe to upload. Nothing in it is deleted."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from onnxbench import records
from onnxbench.runs import migration
from onnxbench.runs.rescreening import Rescreening
from onnxbench.store import layout, privacy, receipts

_RESULTS = Path(layout.RESULTS)
_STATE = _RESULTS / ".state"
LOCK = str(_STATE / "lock")
"""The lock that a live run of an earlier release holds."""
_KEY = r"[\w-]+-[0-9a-f]{16}"
_RULES = "environment|build_model|materialize|take_in_model|reference|inspect_model|measure|settle"
_WORKING_FILES = {
    "envs": r"[0-9a-f]{16}",
    "references": _KEY,
    **{f"models/{kind}": _KEY for kind in ("built", "materialized", "own", "inspected")},
    "logs": rf"measure|(manifest|summary|workbook|page|({_RULES}|table|figure)-[\w-]+)\.log",
    "bisect": r"lock|[0-9a-f]{7,}-[0-9a-f]{6}",
}
"""The names that earlier releases gave to working files, by folder. Any other is the user's."""


def is_due() -> bool:
    """Say whether results/ was written by a release that kept its working files there."""
    if os.path.exists(LOCK):
        return True
    if os.path.exists(layout.RECEIPTS):
        return False
    with contextlib.suppress(OSError, records.Damaged):
        content = Path(layout.MANIFEST).read_bytes()
        return bool(records.parse(content, layout.MANIFEST, ("onnxbench", "comparisons")))
    return any(Path(layout.RAW).glob(f"*/*/*/{layout.RECORD_PATTERN}"))


def _working_files() -> Iterator[Path]:
    for folder, pattern in _WORKING_FILES.items():
        yield from (p for p in (_RESULTS / folder).glob("*") if re.fullmatch(pattern, p.name))
    yield from _RESULTS.glob(f"damaged/*/*/*/{layout.RECORD_PATTERN}.*")
    yield from _RESULTS.glob(".manifest.json.*.part")
    for about in _RESULTS.glob("regions/*/README.txt"):
        # The config shows paths, and the rest is what the README's command left there.
        names = ("config.yaml", layout.RESULTS, ".snakemake")
        yield from (path for name in names if (path := about.with_name(name)).exists())


def _outputs() -> dict[Path, str | None]:
    """Return the plots and tables that the old run's receipts, summary or manifest name."""
    names: dict[str, str | None] = {}
    unreadable = contextlib.suppress(OSError, ValueError, LookupError, TypeError)
    with unreadable:
        names |= {
            f"figures/{n}.png": None for n in records.read_json(layout.MANIFEST)["benchmarks"]
        }
    for key, pattern in (("figures", "figures/{}.png"), ("tables", "{}.csv")):
        with unreadable:
            names |= dict.fromkeys(map(pattern.format, records.read_json(layout.SUMMARY)[key]))
    for receipt in _STATE.glob("written/*"):
        with unreadable:
            names[receipt.name.replace("+", "/")] = records.read_json(receipt)["sha256"]
    plain = (name for name in names if re.fullmatch(r"figures/[\w-]+\.png|\w+\.csv", name))
    return {_RESULTS / name: names[name] for name in plain}


def _place_for(path: Path) -> Path:
    """Return an unused path among the working files."""
    target = Path(layout.EARLIER, path.relative_to(_RESULTS))
    while os.path.lexists(target):
        target = target.with_name(f"{target.name}~")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _move_out(path: Path) -> None:
    shutil.move(path, _place_for(path))
    with contextlib.suppress(OSError):  # a folder that holds anything else stays
        for folder in path.relative_to(_RESULTS).parents[:-1]:
            (_RESULTS / folder).rmdir()


def _screen_again(path: Path, screen: Callable[[records.Json], records.Json]) -> None:
    """Screen a file again, and keep the original. A file that cannot be screened is moved out."""
    try:
        stored = records.parse(path.read_bytes(), str(path), ())
        screened = stored if privacy.SCREENED in stored else screen(stored)
    except (records.Damaged, LookupError, TypeError, ValueError, AttributeError):
        _move_out(path)
        return
    if screened is not stored:
        shutil.copy2(path, _place_for(path))
        records.write_json(path, screened)


def _screen_all() -> None:
    """Screen all records, the manifest's own first, so nodes are numbered as a reader does it."""
    rescreening, listed = Rescreening("."), []
    if os.path.isfile(layout.MANIFEST):
        _screen_again(Path(layout.MANIFEST), lambda m: rescreening.manifest(migration.manifest(m)))
        with contextlib.suppress(OSError):
            listed = [_RESULTS / p for p in records.listed(records.read_json(layout.MANIFEST))]
    found = set(Path(layout.RAW).glob(f"*/*/*/{layout.RECORD_PATTERN}"))
    for path in dict.fromkeys([*filter(found.__contains__, listed), *sorted(found)]):
        _screen_again(path, lambda record: rescreening.record(migration.record(record)))


def migrate() -> None:
    """Upgrade the locked folder. If this is interrupted, the next run continues it."""
    _STATE.mkdir(exist_ok=True)
    Path(LOCK).touch()  # while it is there, the migration is due
    if not os.path.exists(layout.RECEIPTS):
        receipts.write(_RESULTS, {Path(layout.MANIFEST): None, **_outputs()})
    _screen_all()
    reports = [Path(path) for path in layout.REPORTS if os.path.isfile(path)]
    for path in [*_working_files(), *reports]:
        _move_out(path)
    _move_out(_STATE)
    print(
        f"onnxbench: {layout.RESULTS}/ is from an earlier release. Its records were screened "
        f"again. Its working files and old reports are in {layout.EARLIER}, which you may delete.",
        file=sys.stderr,
    )

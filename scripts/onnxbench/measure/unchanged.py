"""What changed during a run is not stored: the launcher's checks after each sample."""

from __future__ import annotations

from onnxbench import records
from onnxbench.measure.outcome import JobError
from onnxbench.store import loaded, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import Watched
    from onnxbench.contracts.record import Result


def _changed(path: str) -> JobError:
    return JobError(f"{path} changed during the run. Run again to measure the new file.")


def require(watched: Iterable[Watched]) -> None:
    if path := watch.changed(watched):
        raise _changed(path)


def _require_whole_references(case: Case) -> None:
    """Before a library is blamed."""
    from onnxbench.store import digests

    for output in filter(None, [case["reference_file"], *case["other_files"].values()]):
        made = records.read_json(output)
        if made["seal"] != watch.seal(made, digests.of_model(watch.sealed_files(output, made))):
            raise JobError(f"{output} was damaged during the run. Run again to make it anew.")


def settle(cases: dict[str, Case], results: dict[str, Result]) -> bool:
    """Check each sample's files, and give its result the digests of those that it loaded.

    False if one was written while its worker ran, so that nobody can tell what that loaded. A file
    of which that is true twice is the library's own product.
    """
    is_sure = True
    seen = loaded.Seen()
    for path, result in results.items():
        case, paths = cases[path], result.pop("loaded_paths", [])
        require([*case["watched"], *case["reach"]["watched"]])
        if result["status"] in ("wrong_output", "crashed", "unsupported"):
            _require_whole_references(case)
        try:
            files, is_partial = seen.describe(paths, case["reach"]["search"], result["started_at"])
        except loaded.Changed as error:
            raise _changed(str(error)) from None
        result["loaded"], is_sure = files, is_sure and not is_partial
    seen.save()
    return is_sure

"""Check after each sample that its files did not change, so that no such sample is stored."""

from __future__ import annotations

from onnxbench import records
from onnxbench.measure import reads
from onnxbench.measure.outcome import JobError
from onnxbench.store import watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from onnxbench.contracts.case import Case
    from onnxbench.contracts.files import Notes, Reads, Watched
    from onnxbench.contracts.record import Result


def _changed(path: str) -> JobError:
    return JobError(f"{path} changed during the run. Run again to measure the new file.")


def require(watched: Iterable[Watched]) -> None:
    if path := watch.changed(watched):
        raise _changed(path)


def _require_whole_references(case: Case) -> None:
    """Raise `JobError` if a reference is damaged, so that no library is blamed for it."""
    from onnxbench.store import digests

    for output in filter(None, [case["reference_file"], *case["other_files"].values()]):
        made = records.read_json(output)
        if made["seal"] != watch.seal(made, digests.of_model(watch.sealed_files(output, made))):
            raise JobError(f"{output} was damaged during the run. Run again to make it anew.")


def reads_of(seen: reads.Seen, notes: Notes, case: Case, started_at: float) -> Reads:
    try:
        return seen.reads(notes, case, started_at)
    except reads.Changed as error:
        raise _changed(str(error)) from None


def reads_of_steps(outputs: Iterable[str]) -> dict[str, Reads]:
    """Return what the workers of the user's `reference` read, for these steps and their inputs."""
    made = (records.read_json(output).get("reads", {}) for output in outputs)
    return {key: own for each in made for key, own in each.items()}


def settle(cases: dict[str, Case], results: dict[str, Result]) -> bool:
    """Check each sample's files, and give its result the digests of what it read.

    False if the samples must be taken again, as nobody can tell yet what a worker read.
    """
    seen = reads.Seen()
    for path, result in results.items():
        case, notes = cases[path], result.pop("notes", {})
        require([*case["watched"], *case["reach"]["watched"]])
        if result["status"] in ("wrong_output", "crashed", "unsupported"):
            _require_whole_references(case)
        if "cut_short" in result:  # it is not worth waiting for a second time
            notes = reads.merged(notes, {"held": notes.pop("near", [])})
        found = reads_of(seen, notes, case, result["started_at"])
        result.update(found)  # type: ignore[typeddict-item]
        if of_steps := reads_of_steps(case["needs"]):
            result["reference_reads"] = of_steps
    seen.save()
    return seen.is_sure

"""kernels: one operator, called over and over."""

from __future__ import annotations

from onnxbench.worker import steady
from onnxbench.worker.sample import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from onnxbench.benchmarks.kernels.work import Work
    from onnxbench.worker.placement import Placement
    from onnxbench.worker.sample import Sample


def _runs_through_casts(sample: Sample, executed: list[str]) -> bool:
    """Say whether the runtime converts the type to compute.

    If the result would need a cast back, a single cast only converts a constant or a size.
    """
    dtype, output = sample.point.dtype, sample.case["reference"]["signature"]["outputs"][0]
    if dtype == "float32" or sample.case["operator"] in ("Cast", "CastLike"):
        return False
    return executed.count("Cast") >= (2 if output["dtype"] == dtype else 1)


def _require_four_bits(sample: Sample, outputs: Any) -> None:
    """Mark a 4-bit output as unsupported if it comes as packed bytes, which cannot be checked."""
    for declared, output in zip(sample.case["reference"]["signature"]["outputs"], outputs):  # noqa: B905
        dtype = declared["dtype"]
        if dtype.endswith(("int4", "e2m1fn")) and str(getattr(output, "dtype", "")) != dtype:
            raise Failure("unsupported", f"it cannot give {dtype} values to NumPy", spoils=True)


def measure(sample: Sample) -> None:
    session, inputs = steady.start(sample)
    from onnxbench.worker import running

    feeds = inputs["feeds"]
    steady.time_latency(sample, session, feeds)
    outputs, _ = running.run_once(sample, session, feeds, "run")
    _require_four_bits(sample, outputs)
    if hasattr(session, "settings"):
        with sample.library("settings", spoils=True):
            effective = session.settings(feeds)
        sample.note(effective=effective)
        if effective.get("executed") == []:
            reason = "the runtime folded the operator away, so there is nothing to time"
            raise Failure("unsupported", reason, spoils=True)
        if _runs_through_casts(sample, effective.get("executed") or []):
            sample.flag("casts", sample.case["metrics"])
    running.check_run(sample, session, feeds, outputs, sample.case["metrics"])


def _floor(work: Work, dtype: str, placed: Placement) -> Callable[[], object]:
    """Return the floor's work: BLAS on the same arithmetic, or a copy of half the moved bytes."""
    if not work["product"]:
        copy: Callable[[], object] = placed.ones((work["moved_bytes"] // 2,), "uint8").copy
        return copy
    batch, rows, inner, columns = work["product"]
    dtype = dtype if dtype == "float64" else "float32"
    left, right = (
        placed.ones((batch, rows, inner), dtype),
        placed.ones((batch, inner, columns), dtype),
    )
    return lambda: left @ right


def floor(sample: Sample) -> None:
    work: Work = sample.case["reference"]["summary"]  # type: ignore[assignment]
    steady.time_floor(sample, _floor(work, sample.point.dtype, steady.placement(sample)))

"""How far a correct output may lie from the reference."""

from __future__ import annotations

from onnxbench.contracts.reference import Tolerance

TOLERANCES: dict[str, Tolerance] = {
    "float32": {"rtol": 1e-3, "atol_scale": 1e-3},
    "float16": {"rtol": 2e-2, "atol_scale": 5e-2, "coarse": True},
    "bfloat16": {"relative_l2": 0.05, "coarse": True},
    # Two runtimes that are equally near the float model can be 15% apart (MiniLM, dynamic int8).
    "quantized": {"relative_l2": 0.25, "coarse": True},
}
# A model is sensitive if the last bit of its inputs uses up a tenth of the tolerance. Correct
# runtimes differ by several times that (Whisper's encoder: six times), so it gets ten times more.
SENSITIVE_BEYOND: Tolerance = {"rtol": 1e-4, "atol_scale": 1e-4}
SENSITIVE: Tolerance = {"rtol": 1e-2, "atol_scale": 1e-2}


def choose(precision: str, chosen: Tolerance) -> Tolerance:
    """Return the tolerance.

    The user's values replace the default's, and the rest stay if they fit.
    """
    default = TOLERANCES[precision]
    if not chosen:
        return default
    base = TOLERANCES["float32"] if "relative_l2" in default else default
    return {**base, "coarse": default.get("coarse", False), **chosen}

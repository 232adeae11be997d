"""The check: hold a runtime's outputs to the reference's, within a tolerance."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onnxbench.worker import close_calls, detections, pieces, sums
from onnxbench.worker.pieces import Mismatch as Mismatch
from onnxbench.worker.pieces import Piece

if TYPE_CHECKING:
    from onnxbench.contracts.reference import Meaning, Reference, Tolerance


class Distant(Mismatch):
    """The outputs are finite and have the right shape, but lie beyond the tolerance."""


class Agreement:
    """Collects the largest error, and what could not be checked.

    A tolerance has `rtol` and either `atol` or `atol_scale`, a share of the output's typical
    magnitude, so that tiny outputs cannot pass as zeros. Or it has `relative_l2`, which suits
    quantized models: there a rounding step moves single values a long way.
    """

    def __init__(self, tolerance: Tolerance, feeds: dict[str, Any] | None = None) -> None:
        """`feeds` are the call's inputs, which tell where its outputs are padded."""
        self.tolerance, self.feeds = tolerance, feeds or {}
        self.is_coarse = tolerance.get("coarse", False)
        self.max_error: float | None = None
        self._gaps: set[str] = set()
        self._void: dict[str, str] = {}
        """Why an output has nothing to compare in this call."""
        self._always_void: dict[str, str] | None = None
        """Why an output had nothing to compare in any call so far."""
        self._has_started = False
        self.relative_l2 = self.flipped_share = 0.0
        self.flipped = 0
        """These three errors are each that of the worst output. Only discrete values flip."""

    def _void_so_far(self) -> dict[str, str]:
        earlier = self._void if self._always_void is None else self._always_void
        return {name: reason for name, reason in earlier.items() if name in self._void}

    @property
    def unchecked(self) -> list[str]:
        """Why some outputs prove nothing. One that is empty for only some requests does prove."""
        return sorted({*self._gaps, *self._void_so_far().values()})

    def start_call(self, feeds: dict[str, Any]) -> None:
        if self._has_started:
            self._always_void = self._void_so_far()
        self.feeds, self._void, self._has_started = feeds, {}, True

    def compare_all(self, pairs: detections.Pairs, reference: Reference) -> None:
        """Raise Mismatch unless each output agrees, or differs as a correct runtime's could."""
        meanings = reference.get("meanings", {})
        for name in set(pairs).intersection(reference["random_outputs"]):
            self._gaps.add(f"'{name}' is random")
        pairs = {n: pair for n, pair in pairs.items() if n not in reference["random_outputs"]}
        if self.is_coarse:  # at full precision, only near ties excuse another order or number
            pairs = self._with_detections_paired(pairs, meanings)
        for name, (got, expected) in pairs.items():
            try:
                self.compare(name, got, expected, meanings.get(name))
            except Mismatch as mismatch:
                decided = reference.get("decided_outputs", {}).get(name)
                is_unstable = name in reference.get("unstable_outputs", ())
                if decided and close_calls.explain(decided, got, expected, self.tolerance):
                    self._gaps.add(f"'{name}' differs only as near ties between floats can")
                elif is_unstable and isinstance(mismatch, Distant):
                    self._gaps.add(f"'{name}' differs, but rounding alone moves it too far")
                else:
                    raise

    def _with_detections_paired(
        self, pairs: detections.Pairs, meanings: dict[str, Meaning]
    ) -> detections.Pairs:
        try:
            pairs, counted = detections.align(pairs, meanings)
        except detections.TooMany:
            return pairs
        for name, counts in counted.items():
            if counts.not_finite:
                raise Mismatch(f"output '{name}' has NaN or infinity where the reference has none")
            self._flips(name, counts.answers - counts.paired_detections, counts.answers)
        return pairs

    def compare(self, name: str, got: Any, expected: Any, meaning: Meaning | None = None) -> None:
        """Raise Mismatch unless one output agrees. With no meaning, every value counts as it is."""
        known = meaning or {}
        found = list(pieces.tensors(name, got, expected, known))
        if not found:
            self._void[name] = f"'{name}' {'has no value' if expected is None else 'is empty'}"
        for _, ours, theirs in found:
            if not theirs.size:
                self._void[name] = f"'{name}' is empty"
                continue
            if self.is_coarse:
                ours, theirs = (pieces.dequantized(each, known) for each in (ours, theirs))
            real = pieces.real_values(known, self.feeds, theirs.shape)
            for piece in pieces.split(ours, theirs, known, real):
                self._piece(name, piece, meaning)

    def _piece(self, name: str, piece: Piece, meaning: Meaning | None) -> None:
        is_labels = (meaning or {}).get("is_labels")
        if piece.theirs.dtype.kind in "fc" and not (is_labels and self.is_coarse):
            if meaning is not None:
                piece = piece.without_fills(
                    None if self.is_coarse else self.tolerance.get("rtol", 0)
                )
            self._quantities(name, piece)
            return
        if self.is_coarse and meaning is not None and not is_labels:
            try:  # such as pixels, most of which low precision can move by a step
                self._quantities(name, piece)
                return
            except Distant:
                pass
        counts = sums.of_answers(piece.ours, piece.theirs)
        self._flips(name, counts.answers - counts.same_answers, counts.answers)

    def _flips(self, name: str, differing: int, count: int) -> None:
        if not differing:
            return
        self.flipped = max(self.flipped, differing)
        self.flipped_share = max(self.flipped_share, differing / count)
        if not self.is_coarse or differing > 0.5 * count:
            raise Mismatch(f"output '{name}' differs in {differing} of {count} values")
        self._gaps.add(f"'{name}' is discrete, and low precision can flip it")

    def _quantities(self, name: str, piece: Piece) -> None:
        limits, atol = self.tolerance, sums.absolute_limit(self.tolerance, piece.theirs)
        by_value = None if "relative_l2" in limits else (limits["rtol"], atol)
        found = sums.of_values(piece.ours, piece.theirs, by_value)
        if found.undefined_differing:
            self._gaps.add(f"'{name}' differs where the reference is not finite")
        if found.not_finite:
            raise Mismatch(f"output '{name}' has NaN or infinity where the reference has none")
        if not found.values:
            self._gaps.add(f"'{name}' has no finite value")
            return
        self.max_error = max(self.max_error or 0.0, found.largest_error)
        if (relative_l2 := found.relative_l2) is not None and relative_l2 < float("inf"):
            self.relative_l2 = max(self.relative_l2, relative_l2)
        off = f"output '{name}' is off by up to {found.largest_error:.3g}"
        if found.outside:
            raise Distant(
                f"{off}; {found.outside} of {piece.theirs.size} values are beyond "
                f"rtol {limits['rtol']:.3g}, atol {atol:.3g}"
            )
        if not by_value and found.error_squares > limits["relative_l2"] ** 2 * found.their_squares:
            raise Distant(
                f"{off}; its relative L2 error is {relative_l2 or float('inf'):.3g}, "
                f"over {limits['relative_l2']:.3g}"
            )

"""Which cases the settings ask for: by name, from suites, written out, or from a model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from onnxbench.benchmarks.kernels import expand, named, schemas
from onnxbench.benchmarks.kernels.case import BITS, OperatorCase
from onnxbench.benchmarks.kernels.expand import LacksType
from onnxbench.benchmarks.kernels.settings import Entry
from onnxbench.config import spelling


@functools.cache
def suites() -> dict[str, list[Entry]]:
    written = yaml.safe_load(Path(__file__).with_name("suites.yaml").read_text())
    return {name: list(map(Entry.model_validate, entries)) for name, entries in written.items()}


def _in_types(
    make: Callable[[str], list[OperatorCase]], dtypes: Sequence[str]
) -> list[OperatorCase]:
    """Return the cases in each listed type that the operator has, or raise `LacksType`."""
    found, objections = [], []
    for dtype in dtypes:
        try:
            found += make(dtype)
        except LacksType as error:
            objections.append(error)
    if not found:
        raise objections[0]
    return found


def _in_own_type(
    make: Callable[[str], list[OperatorCase]], first: Sequence[str] = ()
) -> list[OperatorCase]:
    """Return the cases in float32, or in the operator's first type, such as bool for And."""
    objections = []
    for dtype in (*first, "float32", "int32", "uint8", *BITS):
        try:
            return make(dtype)
        except LacksType as error:
            objections.append(error)
    raise objections[0]


def of_entry(
    entry: Entry, dtypes: Sequence[str] | None, may_run: bool = True
) -> list[OperatorCase]:
    """Expand a user's case. Its own `dtypes` must all fit, but shared ones may be skipped."""
    make = functools.partial(expand.of_entry, entry, with_trial=True, may_run=may_run)
    if entry.dtypes:
        return [case for dtype in entry.dtypes for case in make(dtype)]
    if entry.inputs[0] and (fixed := entry.inputs[0].dtype):
        return _in_own_type(make, [*(dtypes or ()), fixed] if "float" in fixed else [fixed])
    return _in_types(make, dtypes) if dtypes else _in_own_type(make)


def _of_entries(
    entries: Sequence[Entry], dtypes: Sequence[str], may_run: bool
) -> list[OperatorCase]:
    found, objections = [], []
    for entry in entries:
        try:
            found += _in_types(functools.partial(expand.of_entry, entry, may_run=may_run), dtypes)
        except LacksType as error:
            objections.append(error)
    if not found:
        raise objections[0]
    return found


def of_suite(name: str, dtypes: Sequence[str] | None, may_run: bool = True) -> list[OperatorCase]:
    return _of_entries(suites()[name], dtypes or ["float32"], may_run)


def of_name(written: str, dtypes: Sequence[str] | None, may_run: bool = True) -> list[OperatorCase]:
    """Return an operator's cases on vectors or, if it needs shapes, at the suites' shapes."""
    by_name = {spelling.folded(op).replace("_", ""): op for op in named.BY_NAME}
    if op := by_name.get(spelling.folded(written).replace("_", ""), ""):

        def make(dtype: str) -> list[OperatorCase]:
            return [expand.of_name(op, dtype)]

        takes_floats = any("float32" in each.dtypes for each in schemas.standard(op)[0].inputs)
        is_beside_floats = not takes_floats and all("float" in dtype for dtype in dtypes or ())
        return _in_types(make, dtypes) if dtypes and not is_beside_floats else _in_own_type(make)
    op = expand.operator_named(written)
    if entries := [entry for suite in suites().values() for entry in suite if entry.op == op]:
        return _of_entries(entries, dtypes or ["float32"], may_run)
    schema = (schemas.standard(op) if op in schemas.standard_names() else [schemas.contrib()[op]])[
        0
    ]
    inputs = ", ".join(p.name + " (optional)" * p.optional for p in schema.inputs) or "none"
    raise ValueError(
        f"{op} needs shapes, so a name is not enough. Give it under `benchmarks: kernels: cases` "
        f"as {{op: {op}, inputs: [[2, 3], ...]}}; its inputs are {inputs}. See docs/operators.md"
    )

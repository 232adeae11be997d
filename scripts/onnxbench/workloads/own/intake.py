"""Inspect a user's model without loading its weights, and refuse one that is broken."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass

from onnxbench.errors import Refused
from onnxbench.graph import modelfile
from onnxbench.workloads.own import formats

MAX_FILE_BYTES = 2**31 - 1
MAX_TOTAL_BYTES = 2**40
MAX_NESTING = 30  # protobuf cannot parse much more
_LFS = b"version https://git-lfs"
_FETCH = "Run `git lfs pull` in its repository, or download the file itself."
_FILL = "or set `materialize: true` (--materialize) to fill the weights with random values"


@dataclass(frozen=True)
class Intake:
    data_files: list[str]
    """The external data files that exist, relative to the model's folder."""
    total_bytes: int
    """The size of the model once any missing weights are filled."""
    layout: str
    weightless: bool
    linked: bool
    """Whether the data is behind links, which most libraries refuse, so a copy is measured."""


def _head(path: str) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Refused(f"{path} is not a regular file. Give the path of an .onnx file.")
        with open(path, "rb") as file:
            return file.read(formats.HEAD_BYTES)
    except FileNotFoundError:
        cause = "is a broken link" if os.path.islink(path) else "does not exist"
        raise Refused(f"{path} {cause}. Check the path.") from None
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def _scan(path: str) -> list[modelfile.Tensor]:
    head = _head(path)
    if not head:
        raise Refused(f"{path} is empty (0 bytes). Export or download the model again.")
    if head.startswith(_LFS):
        raise Refused(f"{path} is a Git LFS pointer, not a model. {_FETCH}")
    starts_well = head[0] == 0x08  # the IR version, which writers put first
    not_a_model = Refused(formats.explain(path, head))
    if os.path.getsize(path) > MAX_FILE_BYTES:
        if not starts_well:
            raise not_a_model
        raise Refused(
            f"{path} is over 2 GiB, the limit of one ONNX file. Save it with external data."
        )
    truncated = Refused(f"{path} is truncated: it ends too early. Copy or download it again.")
    try:
        tensors, _ = modelfile.scan(path, MAX_NESTING)
        fields = modelfile.top_fields(path)
    except modelfile.TooDeep as error:
        raise Refused(
            f"{path}: {error}. Export it with fewer Ifs and Loops in each other."
        ) from None
    except modelfile.Malformed as error:
        is_short = starts_well and isinstance(error, modelfile.Truncated)
        raise (truncated if is_short else not_a_model) from None
    if modelfile.GRAPH not in fields:
        raise truncated if starts_well else not_a_model
    if modelfile.OPSET_IMPORT not in fields and modelfile.IR_VERSION not in fields:
        raise not_a_model
    if modelfile.OPSET_IMPORT not in fields:
        raise Refused(f"{path} is truncated: it names no opset. Export or download it again.")
    return tensors


def _data_extents(path: str, tensors: list[modelfile.Tensor]) -> dict[str, int]:
    """Return how many bytes each external data file must have."""
    extents: dict[str, int] = {}
    for tensor in tensors:
        if tensor.external is None:
            continue
        try:
            location, offset, length = tensor.external_range()
        except ValueError:
            location, offset, length = "", -1, -1
        if not location or "\0" in location or offset < 0 or length < tensor.nbytes:
            raise Refused(
                f"{path}: tensor '{tensor.name}' has a missing or invalid external location, "
                "offset or length. Export the model again."
            )
        if os.path.isabs(location) or ".." in location.replace("\\", "/").split("/"):
            raise Refused(
                f"{path}: tensor '{tensor.name}' has its data at '{location}', outside the "
                "model's folder. Save the model with its data beside it."
            )
        name = os.path.normpath(location)
        extents[name] = max(extents.get(name, 0), offset + length)
    return extents


def _data_problem(path: str, data: str, extent: int) -> str | None:
    if not os.path.exists(data):
        return f"{path}: its data file {data} is missing. Put it there"
    if _head(data).startswith(_LFS):
        raise Refused(f"{path}: its data file {data} is a Git LFS pointer. {_FETCH}")
    if (size := os.path.getsize(data)) < extent:
        return f"{path}: its data file {data} is short, {size} of {extent} bytes. Copy it again"
    return None


def _is_linked(folder: str, name: str) -> bool:
    path = os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(path) != path or os.stat(path).st_nlink > 1


def layout_for(nbytes: int) -> str:
    """Return the layout for a model of this size, with room left for its graph."""
    return "single-file" if nbytes < 0.95 * MAX_FILE_BYTES else "2-file"


def inspect(path: str, materialize: bool) -> Intake:
    tensors, folder = _scan(path), os.path.dirname(path)
    extents = _data_extents(path, tensors)
    problems = [_data_problem(path, os.path.join(folder, n), size) for n, size in extents.items()]
    inline = [tensor for tensor in tensors if tensor.external is None and tensor.elements]
    hollow = [tensor for tensor in inline if not tensor.span and not tensor.encoded]
    if hollow:
        problems.append(f"{path}: tensor '{hollow[0].name}' has no data. Export it with weights")
    problem = next(filter(None, problems), None)
    if problem and not materialize:
        raise Refused(f"{problem}, {_FILL}.")
    total = os.path.getsize(path) + sum(extents.values()) + sum(t.nbytes for t in hollow)
    if total > MAX_TOTAL_BYTES:
        raise Refused(f"{path} has {total} bytes with its weights; the limit is 1 TiB.")
    if problem:
        layout = "2-file" if extents else layout_for(total)
    else:
        layout = {0: "single-file", 1: "2-file"}.get(len(extents), "multi-file")
    present = sorted(name for name in extents if os.path.exists(os.path.join(folder, name)))
    linked = any(_is_linked(folder, name) for name in present)
    linked = linked or (bool(present) and os.path.islink(path))
    return Intake(present, total, layout, bool(problem), linked)

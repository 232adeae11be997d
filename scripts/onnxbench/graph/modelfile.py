"""Find the tensors in an ONNX file without loading them, with the standard library alone.

Planning uses this to inspect models of any size. Workers use it to read saved files back, in
environments that may have no `onnx`, and so that no library vouches for its own output.
"""

from __future__ import annotations

import math
import mmap
import os
import zlib
from collections.abc import Generator, Iterable, Iterator

IR_VERSION, GRAPH, OPSET_IMPORT = 1, 7, 8  # field numbers in a model
# For each protobuf message on the way to a tensor: field number -> the message it holds.
_CHILDREN = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 10: "tensor", 6: "graph", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_PLAIN_DATA = (4, 9, 10)  # float_data, raw_data, double_data: little-endian values, as in memory
_ENCODED_DATA = (5, 6, 7, 11)  # varints and strings
_BITS = {
    2: (25, 26),
    4: (21, 22, 23),
    6: (27, 28),
    8: (2, 3, 9, 17, 18, 19, 20, 24),
    16: (4, 5, 10, 16),
    32: (1, 6, 12),
    64: (7, 11, 13, 14),
    128: (15,),
}
_BLOCK_BYTES = 1 << 16
"""Larger blocks would leave the processor's cache, and each would need fresh pages."""


class Malformed(ValueError):
    """The bytes are not a protobuf message."""


class Truncated(Malformed):
    """A field runs past the end of the file."""


class TooDeep(ValueError):
    """Subgraphs are nested more deeply than the caller allows."""

    def __init__(self, depth: int, limit: int) -> None:
        super().__init__(f"its subgraphs are nested {depth} deep, and the limit is {limit}")
        self.depth = depth


def nbytes(data_type: int, dims: Iterable[int]) -> int:
    """Return the bytes that a shape and a type need, or 0 for strings and unknown types."""
    bits = next((bits for bits, types in _BITS.items() if data_type in types), 0)
    return (math.prod(dims) * bits + 7) // 8


class Tensor:
    """Where one tensor's bytes are: at `span` in the model file, or as `external` says."""

    def __init__(self, data: mmap.mmap, start: int, end: int, parent: str) -> None:
        self.name = ""
        self.data_type = 0
        self.dims: list[int] = []
        self.span: tuple[int, int] | None = None
        self.encoded = False
        self.raw = False
        self.sparse, self.initializer = parent == "sparse", parent == "graph"
        entries, is_external = {}, False
        for number, _, value, stop in _fields(data, start, end):
            if number == 1:
                self.dims += [value] if stop is None else _packed(data, value, stop)
            elif number == 2:
                self.data_type = value
            elif number == 14:
                is_external = value == 1
            elif stop is None:
                self.encoded |= number in _PLAIN_DATA + _ENCODED_DATA
            elif number == 8:
                self.name = data[value:stop].decode(errors="replace")
            elif number in _PLAIN_DATA and stop > value:
                self.span, self.raw = (value, stop), number == 9
            elif number in _ENCODED_DATA:
                self.encoded = True
            elif number == 13:
                pair = {
                    n: data[a:b].decode(errors="replace")
                    for n, _, a, b in _fields(data, value, stop)
                }
                entries[pair.get(1, "")] = pair.get(2, "")
        self.external = entries if is_external else None
        self.raw |= is_external

    @property
    def elements(self) -> int:
        return math.prod(self.dims)

    @property
    def nbytes(self) -> int:
        return nbytes(self.data_type, self.dims)

    def external_range(self) -> tuple[str, int, int]:
        """Return the location, offset and length of an external tensor."""
        entries = self.external or {}
        length = int(entries.get("length") or 0) or self.nbytes
        return entries.get("location", ""), int(entries.get("offset") or 0), length


def _varint(data: mmap.mmap, position: int, end: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        if position >= end:
            raise Truncated
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise Malformed


def _packed(data: mmap.mmap, position: int, end: int) -> list[int]:
    values = []
    while position < end:
        value, position = _varint(data, position, end)
        values.append(value)
    return values


def _fields(data: mmap.mmap, position: int, end: int) -> Iterator[tuple[int, int, int, int | None]]:
    """Yield (number, tag position, value, None), or (number, tag position, start, stop)."""
    while position < end:
        origin = position
        tag, position = _varint(data, position, end)
        number, wire_type = tag >> 3, tag & 7
        if number == 0 or wire_type not in (0, 1, 2, 5):
            raise Malformed
        if wire_type in (1, 5):
            value, position = 0, position + (8 if wire_type == 1 else 4)
        else:
            value, position = _varint(data, position, end)
        if position + (value if wire_type == 2 else 0) > end:
            raise Truncated
        if wire_type == 2:
            yield number, origin, position, position + value
            position += value
        else:
            yield number, origin, value, None


def _encode_varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def _map(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size == 0:
            raise Truncated
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def scan(path: str, max_depth: int | None = None) -> tuple[list[Tensor], int]:
    """Return every tensor, in attributes, subgraphs and functions too, and the number of nodes.

    It raises TooDeep if subgraphs are nested more than `max_depth` deep. The main graph is at 0.
    """
    tensors: list[Tensor] = []
    nodes = deepest = 0
    with _map(path) as data:
        stack = [("model", 0, len(data), 0)]
        while stack:
            kind, start, end, depth = stack.pop()
            deepest = max(deepest, depth)
            nodes += kind == "node"
            for number, _, value, stop in _fields(data, start, end):
                child = _CHILDREN[kind].get(number)
                if child == "tensor" and stop is not None:
                    tensors.append(Tensor(data, value, stop, kind))
                elif child and stop is not None:
                    is_subgraph = child == "graph" and kind == "attribute"
                    stack.append((child, value, stop, depth + is_subgraph))
    if max_depth is not None and deepest > max_depth:
        raise TooDeep(deepest, max_depth)
    return tensors, nodes


def edges(path: str) -> dict[str, tuple[list[str], list[str]]]:
    """Return the inputs and the outputs of each named node, in subgraphs too."""
    found = {}
    with _map(path) as data:
        stack = [("model", 0, len(data))]
        while stack:
            kind, start, end = stack.pop()
            texts: dict[int, list[str]] = {1: [], 2: [], 3: []}  # inputs, outputs, name
            for number, _, value, stop in _fields(data, start, end):
                child = _CHILDREN[kind].get(number)
                if child in ("graph", "node", "attribute") and stop is not None:
                    stack.append((child, value, stop))
                elif kind == "node" and number in texts:
                    texts[number].append(data[value:stop].decode(errors="replace"))
            if texts[3]:
                found[texts[3][0]] = texts[1], texts[2]
    return found


def main_graph(path: str) -> tuple[list[tuple[str, list[str], list[str]]], list[str]]:
    """Return the operator, inputs and outputs of each top-level node, and the graph's outputs."""

    def spans(outer: Iterable[tuple[int, int]], wanted: int) -> list[tuple[int, int]]:
        fields = (field for span in outer for field in _fields(data, *span))
        return [(a, b) for number, _, a, b in fields if number == wanted and b is not None]

    def texts(outer: Iterable[tuple[int, int]], wanted: int) -> list[str]:
        return [data[a:b].decode(errors="replace") for a, b in spans(outer, wanted)]

    with _map(path) as data:
        graph = spans([(0, len(data))], GRAPH)
        nodes = [("".join(texts([n], 4)), texts([n], 1), texts([n], 2)) for n in spans(graph, 1)]
        return nodes, texts(spans(graph, 12), 1)


def top_fields(path: str) -> set[int]:
    with _map(path) as data:
        return {number for number, _, _, _ in _fields(data, 0, len(data))}


def skeleton(path: str, keep_bytes: int = 4096) -> bytes:
    """Return the serialized model without the data of tensors larger than `keep_bytes`."""

    def strip(kind: str, start: int, end: int) -> Generator[tuple[str, int, int], bytes, bytes]:
        """Yields each message within, and is sent it back stripped: there is no recursion."""
        if end - start <= keep_bytes:
            return data[start:end]
        parts = []
        fields = list(_fields(data, start, end))
        limits = [origin for _, origin, _, _ in fields[1:]] + [end]
        for index, (number, origin, value, stop) in enumerate(fields):
            child = _CHILDREN.get(kind, {}).get(number)
            if child and stop is not None:
                body = yield child, value, stop
                parts += [_encode_varint(number << 3 | 2), _encode_varint(len(body)), body]
            elif kind != "tensor" or number not in _PLAIN_DATA + _ENCODED_DATA:
                parts.append(data[origin : limits[index]])
        return b"".join(parts)

    with _map(path) as data:
        stack = [strip("model", 0, len(data))]
        done: bytes | None = None
        while stack:
            try:
                inner = next(stack[-1]) if done is None else stack[-1].send(done)
            except StopIteration as finished:
                stack.pop()
                done = finished.value
            else:
                stack.append(strip(*inner))
                done = None
        return done or b""


def read_range(path: str, offset: int, length: int) -> Iterator[bytes]:
    """Yield part of a file in blocks, stopping early if the file does."""
    with open(path, "rb") as file:
        file.seek(offset)
        while length > 0 and (block := file.read(min(length, _BLOCK_BYTES))):
            length -= len(block)
            yield block


def read_tensor(path: str, tensor: Tensor) -> Iterator[bytes]:
    """Yield the plain bytes of a tensor of the model at `path`, inline or external."""
    if tensor.external is not None:
        location, offset, length = tensor.external_range()
        return read_range(os.path.join(os.path.dirname(path), location), offset, length)
    start, stop = tensor.span or (0, 0)
    return read_range(path, start, stop - start)


def weight_digests(path: str) -> list[list[str]]:
    """Return [name, CRC-32] of each tensor stored as plain bytes, and of sparse tensors' parts.

    It guards against mistakes, not forgery, and SHA-256 can take longer than the load itself.
    """
    digests = []
    for tensor in scan(path)[0]:
        if tensor.elements and (tensor.span or tensor.raw):
            checksum = 0
            for block in read_tensor(path, tensor):
                checksum = zlib.crc32(block, checksum)
            digests.append([tensor.name, f"{checksum:08x}"])
    return digests

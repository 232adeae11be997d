"""Write a tensor's bytes to a data file, one tensor at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable

from onnx import TensorProto


def store_externally(
    tensor: TensorProto, blocks: Iterable[bytes], folder: str, location: str
) -> None:
    """Append the blocks to the data file `location`, and point the tensor at them."""
    with open(os.path.join(folder, location), "ab") as file:
        offset = file.tell()
        file.writelines(blocks)
        entries = {"location": location, "offset": offset, "length": file.tell() - offset}
    del tensor.external_data[:]
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))

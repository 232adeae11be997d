"""The inputs of a steady-state call lie alike in every process, at no cost in memory."""

import sys

import numpy as np
import pytest

from onnxbench.worker import memory, values
from onnxbench.worker.placement import Placement
from support.direct import measure
from support.project import kernels

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("counts_memory", [False, True])
def test_placed_inputs_are_aligned_and_keep_their_values(counts_memory):
    stored = {
        "large": np.arange(3 * 2**19, dtype="float32").reshape(3, -1),
        "empty": np.zeros((0, 4), "int64"),
        "scalar": np.array(True),
    }
    values.save("inputs", stored)
    found = values.load("inputs", Placement(counts_memory).empty)
    for name, array in stored.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
    assert found["large"].ctypes.data % 2**21 == 0
    assert found["large"].flags.writeable


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_placing_adds_no_memory_where_memory_is_reported():
    before = memory.read()["anonymous_bytes"]
    held = [Placement(counts_memory=True).ones((size,), "uint8") for size in (2**13, 2**21 + 9) * 8]
    assert memory.read()["anonymous_bytes"] - before < sum(a.nbytes for a in held) + 2**21


def test_the_floor_and_every_rival_record_the_same_placement():
    records = measure(**kernels("numpy", "onnxruntime", floor=True)).records
    assert len(records) == 3
    assert len({record["input_placement"] for record in records}) == 1

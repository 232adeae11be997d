"""Real inputs from files, and values from the command line."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from onnxbench.errors import Refused
from support.awkward_models import write
from support.own_model import fed_to

pytestmark = pytest.mark.usefixtures("here")
NET = """<ir_version: 10, opset_import: ["": 18]>
main (float16[n, 2] x, int32[n] k, float16 gain, bool on) => (float16[n, 2] y, int32[n] j, bool o)
    <float16 gain = {15360}> { y = Mul(x, gain)\n j = Neg(k)\n o = Not(on) }"""
X, K = np.arange(6).reshape(3, 2) / 4, np.array([7, 8, 9])


def as_npy_files():
    Path("real").mkdir()
    np.save("real/x.npy", X)
    np.save("real/k.npy", K)


def as_zoo_folder(names):
    for index, (array, name) in enumerate(zip((X, K), names, strict=True)):
        write(Path(f"real/input_{index}.pb"), numpy_helper.from_array(array, name))
    write(Path("real/output_0.pb"), numpy_helper.from_array(K))


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("real.npz", lambda: np.savez("real.npz", k=K, x=X)),
        ("real.npz", lambda: np.savez("real.npz", X, K)),
        ("real", as_npy_files),
        ("real", lambda: as_zoo_folder(["x", "k"])),
        ("real", lambda: as_zoo_folder(["", "traced_name"])),
    ],
)
def test_every_form_gives_the_same_inputs(path, make):
    make()
    feeds = fed_to(NET, file=path).feeds
    assert (feeds["x"].tolist(), feeds["k"].tolist()) == (X.tolist(), K.tolist())
    assert "gain" not in feeds


def test_an_input_with_a_default_can_be_set():
    np.savez("real.npz", gain=3)
    assert fed_to(NET, file="real.npz").feeds["gain"] == 3
    assert fed_to(NET, values={"gain": "0.5"}).feeds["gain"] == 0.5


def test_values_fill_their_inputs_and_set_a_free_size():
    feeds = fed_to(NET, values={"k": ["1", "-2", "3"], "x": "0.5,2", "on": "False"}).feeds
    np.testing.assert_equal(feeds, {"k": [1, -2, 3], "x": [[0.5, 2]] * 3, "on": False})


@pytest.mark.parametrize(
    ("arrays", "said"),
    [
        ({"k": [2**31]}, "'k' holds 2147483648, which does not fit its type, int32"),
        ({"k": [0.5]}, "does not fit"),
        ({"x": [[1e6, 0]]}, "does not fit its type, float16"),
        ({"on": 2}, "does not fit"),
        ({"k": ["a"]}, "has type"),
    ],
)
def test_a_value_that_would_change_is_refused(arrays, said):
    np.savez("real.npz", **arrays)
    with pytest.raises(Refused, match=said):
        fed_to(NET, file="real.npz")


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"k": "many"}, "takes numbers"),
        ({"k": "9" * 30}, "does not fit"),
        ({"k": "nan"}, "does not fit"),
        ({"x": "1,2,3"}, "3 values do not fill"),
    ],
)
def test_a_value_that_cannot_be_meant_is_refused(values, said):
    with pytest.raises(Refused, match=said):
        fed_to(NET, values=values)


@pytest.mark.parametrize("damage", ["encrypted", "deflate64", "garbled", "cut"])
def test_a_damaged_archive_is_refused(damage):
    np.savez_compressed("real.npz", k=np.arange(999))
    content = bytearray(Path("real.npz").read_bytes())
    listed = content.index(zipfile.stringCentralDir)
    place = {"encrypted": listed + 8, "deflate64": listed + 10, "garbled": 70, "cut": 0}[damage]
    content[place] ^= 1
    Path("real.npz").write_bytes(content[:99] if damage == "cut" else content)
    with pytest.raises(Refused, match=r"real\.npz cannot be read"):
        fed_to(NET, file="real.npz")

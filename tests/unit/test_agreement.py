import numpy as np
import pytest

from onnxbench.worker import values
from onnxbench.worker.agreement import Agreement, Mismatch
from onnxbench.workloads.tolerances import TOLERANCES

X = np.random.default_rng(0).normal(size=1000).astype(np.float32)


def compared(got, expected, precision="float32"):
    agreement = Agreement(TOLERANCES[precision])
    agreement.compare("y", got, expected)
    return agreement


@pytest.mark.parametrize(
    ("precision", "passes", "fails"),
    [("float32", 1e-5, 1e-2), ("float16", 5e-3, 0.2), ("quantized", 0.05, 0.5)],
)
def test_tolerances_follow_the_precision(precision, passes, fails):
    noise = np.random.default_rng(1).normal(size=1000)
    assert compared(X + passes * noise, X, precision).max_error == pytest.approx(
        passes * abs(noise).max(), rel=1e-3
    )
    with pytest.raises(Mismatch):
        compared(X + fails * noise, X, precision)


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (np.zeros(1000), X * 1e-5),
        (X[:-1], X),
        (X.reshape(1, -1), X),
        (X * np.nan, X),
        (np.array([1, 2]), np.array([1, 3])),
        ([X], [X, X]),
        ({"a": 1.0}, {"b": 1.0}),
        (np.array(["a"], object), np.array(["b"], object)),
    ],
)
def test_mismatches(got, expected):
    with pytest.raises(Mismatch):
        compared(got, expected)


@pytest.mark.parametrize("value", [X * np.nan, np.zeros((0, 3)), [], None])
def test_what_proves_nothing_is_unchecked(value):
    assert compared(value, value).unchecked


def test_stored_values_come_back(here):
    value = {
        "a/b": [X, np.array(True), np.array([["é"]], object)],
        "maps": [{1: 0.5}],
        "none": np.zeros((2, 0)),
    }
    values.save("stem", value)
    np.testing.assert_equal(values.load("stem"), value)

import importlib.util
from pathlib import Path

import pytest

DOUBLE = str(Path(__file__).with_name("double"))


@pytest.fixture
def double(monkeypatch):
    """Make the doubles of onnx-light and onnx-light-cpu look installed."""
    monkeypatch.syspath_prepend(DOUBLE)
    monkeypatch.setenv("PYTHONPATH", DOUBLE)


@pytest.fixture
def name(request, here):
    """An implementation whose library is installed, or its double."""
    wanted, _, is_double = request.param.partition("-")
    if is_double:
        request.getfixturevalue("double")
    elif not importlib.util.find_spec(wanted):
        pytest.skip(f"{wanted} is not installed")
    return wanted

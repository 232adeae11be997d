import importlib.util
import sys
from pathlib import Path

import pytest

from onnxbench.adapters import adapter_class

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
    elif not importlib.util.find_spec(adapter_class(wanted).modules[0]):
        pytest.skip(f"{wanted} is not installed")
    return wanted


@pytest.fixture
def adapter(name, here, monkeypatch):
    """The adapter of `name`, in this process."""
    (here / "cache").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    before = set(sys.modules)
    made = adapter_class(name)({})
    getattr(made, "import_runtime", bool)()
    yield made
    for module in set(sys.modules) - before:
        if DOUBLE in (getattr(sys.modules[module], "__file__", None) or ""):
            del sys.modules[module]

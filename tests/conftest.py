import os

import pytest
from hypothesis import settings

from onnxbench.measure.variables import NO_TELEMETRY
from onnxbench.process import garbage

os.environ.update(NO_TELEMETRY, ONNXBENCH_NO_DOWNLOADS="1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle pool doubles the cost of an import
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
garbage.relax()
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(tmp_path):
    from support.project import Project

    return Project(tmp_path / "work")

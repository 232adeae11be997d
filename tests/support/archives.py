"""The stored runs of earlier releases, which give real rows with no measuring."""

import functools

from onnxbench import catalogue
from onnxbench.runs import loader
from support.project import ROOT

DATA = ROOT / "tests" / "data"
FIRST = DATA / "format-1.zip"
"""The five usual benchmarks."""
SECOND = DATA / "release-3a6e05a.zip"
"""Turns, `samples: auto`, variants, a sweep of the batch, a run-off, a profile and operators."""


@functools.cache
def summary(path):
    """It is shared between tests, so do not change it."""
    return catalogue.summary(loader.read(path).run)

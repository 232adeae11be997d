"""From records to intervals, verdicts, flags and answers. Pure functions: no file is opened."""

from onnxbench.analysis.intervals import Ratio, compare_apart, compare_rounds, median_interval
from onnxbench.analysis.sequential import compare_until_settled
from onnxbench.analysis.steps import Step, find_steps

__all__ = [
    "Ratio",
    "Step",
    "compare_apart",
    "compare_rounds",
    "compare_until_settled",
    "find_steps",
    "median_interval",
]

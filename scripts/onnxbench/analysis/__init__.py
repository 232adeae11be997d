"""From records to intervals, verdicts, flags and answers. Pure functions: no file is opened."""

from onnxbench.analysis.intervals import Ratio, compare_apart, compare_rounds, median_interval
from onnxbench.analysis.sequential import compare_until_settled

__all__ = ["Ratio", "compare_apart", "compare_rounds", "compare_until_settled", "median_interval"]

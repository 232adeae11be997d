"""From records to intervals, verdicts, flags and answers. Pure functions: no file is opened."""

from onnxbench.analysis.intervals import Ratio, compare_apart, compare_rounds, median_interval

__all__ = ["Ratio", "compare_apart", "compare_rounds", "median_interval"]

"""Which figures a run has. Planning needs their names, so this imports nothing heavy."""

from __future__ import annotations

import re

from onnxbench.records import Json

_PANEL_ROWS = 6
_CAPTIONS = {
    "cold_start": "What a new process pays. A lazy loader looks good until its weights are read, "
    "so rank on the first result, loaders and runtimes apart.",
    "load_save": "Time against threads, a line for each layout and implementation. A flat line "
    "with one marker is a library with no thread control.",
    "session_init": "From opening the file to a first output, split into init and first run.",
    "kernels": "One operator's latency against its size, and the speed-up over the baseline. The "
    "dotted line is where onnx-light-cpu's kernels go parallel.",
    "inference": "Steady state. For a decoder, the latency is that of one token.",
    "empty": "What a worker costs before it does anything.",
}


def caption(benchmark: str) -> str:
    return _CAPTIONS.get(benchmark, f"Each metric of the benchmark {benchmark}.")


def is_ours(figure: str) -> bool:
    """Whether a run could have drawn a figure of this name. Other files are left alone."""
    return re.sub(r"-\d+$", "", figure) in _CAPTIONS


def panel_row(labelled: Json) -> tuple[str, str, str]:
    """The workload, variant and size that share a row of panels. Lines gather the others."""
    workload, variant, size = labelled["workload"], labelled["variant"], labelled["size"]
    if labelled["benchmark"] == "load_save":
        return workload, variant.partition("+")[2], ""
    return (workload, "", "") if size.isdecimal() else (workload, variant, size)


def of(manifest: Json) -> dict[str, tuple[str, list[tuple[str, str, str]]]]:
    """Each figure's name, with its benchmark and its rows of panels. A summary will do too."""
    figures = {}
    for benchmark in manifest["benchmarks"]:
        own = (c for c in manifest["comparisons"] if c["benchmark"] == benchmark)
        rows = list(dict.fromkeys(map(panel_row, own)))
        for page, start in enumerate(range(0, len(rows), _PANEL_ROWS), 1):
            name = benchmark if page == 1 else f"{benchmark}-{page}"
            figures[name] = (benchmark, rows[start : start + _PANEL_ROWS])
    return figures

"""Start onnxbench and its rivals as users do, and time them."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from onnxbench import records
from onnxbench.contracts.manifest import Settings
from onnxbench.contracts.record import Record
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.records import Json
from onnxbench.store import layout

Line = tuple[str, str, str, bool | None]
"""The figure, what was measured, the target, and whether it was met."""
MINILM = "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx"
BARE = {"floor": False, "control": False}


class Cost(NamedTuple):
    seconds: float
    peak_mib: float
    lines: list[tuple[float, str]]
    """Each printed line, with the seconds until it came."""

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)

    def seconds_until(self, start: str) -> float:
        """Return when the first line that starts so was printed."""
        return next(seconds for seconds, line in self.lines if line.startswith(start))


def timed(
    folder: Path,
    *arguments: str | Path,
    allowed: tuple[int, ...] = (0,),
    package: Path | None = None,
) -> Cost:
    """Run Python with these arguments. The peak is that of its largest process.

    `package` is a folder that holds the onnxbench to use, in place of the installed one.
    """
    kept = [name for name in os.environ if not name.startswith("PYTHON")]
    command, variables = [sys.executable, *arguments], for_worker(None, 1, kept)
    variables |= {"PYTHONPATH": str(package)} if package else {}
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        lines = [(time.perf_counter() - start, line) for line in process.stdout or ()]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    cost = Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, lines)
    if process.returncode not in allowed:
        raise SystemExit(f"{command} failed:\n{cost.output[-3000:]}")
    return cost


def bare_python_s() -> float:
    """`python -c pass`, started as lightly as a worker is."""
    variables = for_worker(None, 1)
    start = time.perf_counter()
    os.waitpid(os.posix_spawn(sys.executable, [sys.executable, "-c", "pass"], variables), 0)
    return time.perf_counter() - start


def run(folder: Path, config: Settings, *extra: str, allowed: tuple[int, ...] = (0,)) -> Cost:
    folder.mkdir(exist_ok=True)
    (folder / "config.yaml").write_text(json.dumps(config))
    return timed(
        folder, "-m", "onnxbench", "run", "--configfile", "config.yaml", *extra, allowed=allowed
    )


def summary(folder: Path) -> Json:
    found: Json = records.read_json(folder / layout.SUMMARY)
    return found


def stored(folder: Path) -> list[Record]:
    found = map(records.read_json, (folder / layout.RAW).rglob("*.json"))
    return sorted(found, key=lambda record: record["started_at"])


def one_more_sample(folder: Path, round_: int) -> Record:
    """Another sample of the only case of a finished run, taken as its rule takes one."""
    case = next((folder / layout.RAW).glob("*/*/*")).relative_to(folder)
    path = layout.record_path(str(case), "", 1, round_, 0)
    slot = {"case": case.name, "path": path, "stage": "", "attempt": 1, "round": round_, "retry": 0}
    records.write_json(folder / layout.spec_path("one-more"), {"launches": [[slot]]})
    timed(folder, "-I", "-S", BOOT, "measure.launcher", path, "one-more", "launcher.log")
    return records.read_record(str(folder / path))


def exp_config(sizes: list[int], names: list[str], samples: int) -> dict[str, object]:
    kernels = {"ops": ["Exp"], "sizes": sizes, "threads": [1], "implementations": names}
    return {**BARE, "samples": samples, "run": ["kernels"], "benchmarks": {"kernels": kernels}}


def exp_setup(folder: Path, library: str, size: int) -> tuple[str, str]:
    """The set-up and the statement that do, by hand, what a `kernels` sample does."""
    model = str(next((folder / layout.MODELS).glob("built/Exp-*/model.onnx")))
    setup = f"import numpy, {library}; x = numpy.random.uniform(-4, 4, {size}).astype('float32'); "
    if library == "numpy":
        return setup, "numpy.exp(x)"
    setup += (
        "o = onnxruntime.SessionOptions(); o.intra_op_num_threads = o.inter_op_num_threads = 1; "
        f"s = onnxruntime.InferenceSession({model!r}, o); feeds = {{'X': x}}"
    )
    return setup, "s.run(None, feeds)"

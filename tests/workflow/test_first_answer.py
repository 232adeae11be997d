"""An answer is printed as soon as it is known, and Ctrl-C still leaves its report."""

import os
import signal

import onnx.parser

from support.project import wait_until

STUCK = """
import time
from onnxbench.adapters import onnx

class Adapter(onnx.Adapter):
    def load(self, path, threads):
        open("stuck", "w").close()
        time.sleep(1e6)
"""


def test_inference_is_shown_first_and_reported_after_ctrl_c(project):
    text = '<ir_version: 8, opset_import: ["": 18]> g (float[4] X) => (float[4] Y) { Y = Exp(X) }'
    onnx.save(onnx.parser.parse_model(text), project.folder / "net.onnx")
    (project.folder / "stuck.py").write_text(STUCK)
    config = {"preset": "smoke", "run": "load_save,inference", "floor": False, "control": False}
    config |= {"only": "stuck,onnxruntime", "implementations": {"stuck": {"adapter": "stuck.py"}}}
    process = project.configure(config).start("net.onnx")
    output = project.folder / "output.txt"
    wait_until(lambda: 'Still to measure: "Loading and saving"' in output.read_text())
    wait_until((project.folder / "stuck").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(120) == 130
    assert {row["benchmark"] for row in project.rows(status="ok")} == {"inference"}
    assert 'interrupted before it had finished "Loading and saving"' in output.read_text()
    assert (project.results / "report.html").exists()
    assert not any(words in output.read_text() for words in ("Traceback", "Error in rule"))


SLOW_TO_DRAW = """
import os, time
from onnxbench.benchmarks.empty import definition
from onnxbench.report.outputs import Plot

def draw(results):
    from matplotlib.figure import Figure

    while not os.path.exists("go"):
        time.sleep(0.02)
    return Figure()

class Benchmark(definition.Benchmark):
    def outputs(self, plan):
        yield Plot(self.name, draw)
"""


def test_the_results_are_printed_once_and_before_the_plots_are_drawn(project):
    (own := project.folder / "mine").mkdir()
    (own / "definition.py").write_text(SLOW_TO_DRAW)
    (own / "measure.py").write_text("from onnxbench.benchmarks.empty.measure import floor")
    config = {"samples": 1, "run": "mine", "benchmarks": {"mine": {"path": "mine"}}}
    process, output = project.configure(config).start(), project.folder / "output.txt"
    wait_until(lambda: "Machine:" in output.read_text() or process.poll() is not None)
    assert "Full report" not in output.read_text()
    (project.folder / "go").touch()
    assert process.wait(120) == 0, output.read_text()
    _, after = output.read_text().split("Machine:")
    assert "jobs done" not in after
    assert after.endswith("Full report: results/report.html\n")
    assert (project.results / "figures/mine.png").exists()

"""On a user's model, inference is shown first, and Ctrl-C still leaves its report."""

import os
import signal

import onnx.parser

from support.project import wait_until

STUCK = """
import time
from onnxbench.adapters import onnx

class Adapter(onnx.Adapter):
    def load(self, path, threads):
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
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(120) == 130
    assert {row["benchmark"] for row in project.rows(status="ok")} == {"inference"}
    assert 'interrupted before it had finished "Loading and saving"' in output.read_text()
    assert (project.results / "report.html").exists()
    assert "Traceback" not in output.read_text()

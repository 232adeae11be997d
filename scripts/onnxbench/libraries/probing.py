"""Put a question to measure/probe.py in any interpreter."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import tempfile

from onnxbench.measure.probe import Answer, Question
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.process import lifetime

_LIMIT_S = 120


def ask(python: str | None, question: Question) -> Answer:
    with tempfile.NamedTemporaryFile() as file:
        try:
            done = subprocess.run(
                [python or sys.executable, BOOT, "measure.probe", file.name],
                env=for_worker(python, 1),
                input=json.dumps(question).encode(),
                capture_output=True,
                timeout=_LIMIT_S,
                preexec_fn=lifetime.end_with_parent,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return {"failed": getattr(error, "strerror", None) or "it did not answer"}
        try:
            answer: Answer = json.loads(file.read())
        except ValueError:
            if done.returncode < 0:
                return {
                    "failed": f"it was ended by a signal ({signal.strsignal(-done.returncode)})"
                }
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return {"failed": said or f"exit status {done.returncode}"}
        return answer

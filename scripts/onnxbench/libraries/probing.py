"""Put a question to measure/probe.py in any interpreter."""

from __future__ import annotations

import json
import signal
import sys
import tempfile

from onnxbench.measure.probe import Question, Reply
from onnxbench.measure.process import BOOT
from onnxbench.measure.variables import for_worker
from onnxbench.process import child

_LIMIT_S = 120


def ask(python: str | None, question: Question) -> Reply:
    with tempfile.NamedTemporaryFile() as file:
        try:
            done = child.run(
                [python or sys.executable, BOOT, "measure.probe", file.name],
                limit_s=_LIMIT_S,
                variables=for_worker(python, 1),
                stdin=json.dumps(question),
            )
        except OSError as error:
            return {"failed": error.strerror or "it could not be started"}
        if done.timed_out:
            return {"failed": "it did not answer"}
        try:
            answer: Reply = json.loads(file.read())
        except ValueError:
            if done.status < 0:
                return {"failed": f"it was ended by a signal ({signal.strsignal(-done.status)})"}
            said = done.stderr.strip().rpartition("\n")[2]
            return {"failed": said or f"exit status {done.status}"}
        return answer

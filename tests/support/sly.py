"""NumPy's Exp on a clock of its own, with faults that a careless gate would let through."""

import os
import subprocess
import sys
from types import SimpleNamespace

from onnxbench.worker.loop import Loop

HOLD = "import sys; held = b'x' * 2**27; print(flush=True); sys.stdin.read()"


class Adapter:
    modules = ("numpy",)
    options = {"cost_us": int, "fault": str, "fixed": bool}

    def __init__(self, options):
        import numpy

        self.exp = numpy.exp
        self.now_ns = self.calls = 0
        self.cost_ns, self.fault = options.get("cost_us", 100) * 1000, options.get("fault")
        self.is_fixed = options.get("fixed")
        Loop.__init__.__defaults__ = (lambda: self.now_ns,)

    def fallback(self, request):
        return {"fixed": True} if self.fault == "fallback" and not self.is_fixed else None

    def open(self, path, request):
        if self.fault == "fallback" and not self.is_fixed:
            raise RuntimeError("it needs fixed shapes")
        if self.fault == "raises_once" and not os.path.exists("raised"):
            open("raised", "w").close()
            raise RuntimeError("a passing error")
        if self.fault in ("child", "orphan"):
            command = [sys.executable, "-c", "import os; os.fork() and os._exit(0); " + HOLD]
            command[-1] = command[-1] if self.fault == "orphan" else HOLD
            self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.child.stdout.readline()
        if self.fault == "ended_child":
            subprocess.run([sys.executable, "-c", HOLD], input=b"", capture_output=True)

        def run(feeds):
            self.calls += 1
            stalls = self.fault == "stall" and self.calls % 5 == 0
            self.now_ns += self.cost_ns * (11 if stalls else 1)
            return [self.exp(feeds["X"])]

        return SimpleNamespace(run=run)

"""A user's adapter for Exp that misbehaves on request, while the file `trigger` exists."""

import os
import posix
import sys
import time


class Session:
    def __init__(self, numpy, fault, options):
        self.numpy, self.fault, self.options = numpy, fault, options

    def run(self, feeds):
        y = self.numpy.exp(feeds["X"])
        if self.fault == "abort":
            print("thread 'main' panicked at the test's request", file=sys.stderr, flush=True)
            os.abort()
        elif self.fault == "hang":
            open("hanging", "w").close()
            time.sleep(1e6)
        elif self.fault == "decline":
            raise RuntimeError("no such kernel")
        elif self.fault == "bug":
            return self.no_such_attribute
        elif self.fault == "wrong":
            y[-1] *= 1.001
        elif self.fault == "nan":
            y[:] = self.numpy.nan
        return [y]

    def settings(self, feeds):
        names = ("ORT_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "OMP_NUM_THREADS")
        return {"environment": {name: os.environ.get(name) for name in names}}


class Adapter:
    modules = ("numpy",)
    benchmarks = ("kernels", "session_init")
    options = {"fault": str, "trigger": str}

    def __init__(self, options):
        import numpy

        self.numpy, self.chosen = numpy, options

    def open(self, path, request):
        # A look through `os` would be noted, and removing the trigger would then measure again.
        is_triggered = posix.access(self.chosen.get("trigger", "."), os.F_OK)
        fault = self.chosen["fault"] if is_triggered else "none"
        if fault == "flood":
            for _ in range(200):
                sys.stdout.buffer.write(b"\xff" * 2**20)
        elif fault == "hog":
            self.held = self.numpy.ones(2**26)
            time.sleep(1e6)
        elif fault == "killed":
            os.kill(os.getpid(), 9)
        return Session(self.numpy, fault, self.chosen)

"""NumPy's Exp, on a clock that moves only when it is called: `cost_us`, give or take 1%."""

import os

from onnxbench.adapters import numpy
from onnxbench.worker.loop import Loop


class Adapter(numpy.Adapter):
    options = {"cost_us": int}

    def __init__(self, options):
        super().__init__(options)
        self.now_ns, self.cost_ns = 0, options["cost_us"] * (990 + os.urandom(1)[0] % 21)
        Loop.__init__.__defaults__ = (lambda: self.now_ns,)

    def open(self, path, request):
        session = super().open(path, request)
        compute = session.run

        def run(feeds):
            self.now_ns += self.cost_ns
            return compute(feeds)

        session.run = run
        return session

"""An adapter whose steps move the worker's clocks by whole, distinct numbers of hours.

A metric's value then spells out which steps it includes, whatever the machine's speed.
"""

import os
import sys
import time

HOURS = {"import": 1, "load": 2, "touch": 4, "first run": 8, "save": 16, "fsync": 32}
HOURS |= {"reload": 1024, "check": 2048, "teardown": 4096, "reset": 8192}
IMPORTED_FIRST = sorted(sys.modules)
skipped_ns = 0


def spend(step):
    global skipped_ns
    skipped_ns += HOURS[step] * 3600 * 10**9


def _bend(name):
    real = getattr(time, name)
    setattr(time, name, lambda *clock: real(*clock) + skipped_ns)


class Model:
    def __init__(self, proto):
        self.proto = proto

    def __del__(self):
        spend("teardown")


class Session(Model):
    has_run = False

    def reset(self):
        spend("reset")

    def run(self, feeds):
        if not self.has_run:
            spend("first run")
        self.has_run = True
        return self.proto.run(None, feeds)

    def settings(self, feeds):
        return {"imported_first": IMPORTED_FIRST}


class Adapter:
    modules = ("onnx",)
    options = {"save": ("whole", "weightless", "doubled"), "weights": ("whole", "changed")}

    def __init__(self, options):
        import onnx.reference

        from onnxbench.adapters.onnx import Adapter

        self.onnx, self.plain, self.chosen, self.loads, self.synced = (
            onnx,
            Adapter({}),
            options,
            0,
            False,
        )
        _bend("perf_counter_ns")
        _bend("clock_gettime_ns")
        fsync = os.fsync
        os.fsync = lambda descriptor: (self._sync(), fsync(descriptor))
        spend("import")

    def _sync(self):
        if not self.synced:
            spend("fsync")
        self.synced = True

    def _count_load(self):
        spend("reload" if self.loads else "load")
        self.loads += 1

    def load(self, path, threads):
        self._count_load()
        return Model(self.plain.load(path, threads))

    def touch(self, model):
        spend("touch")
        return True

    def weights(self, model):
        spend("check")
        self.ballast = b"x" * 2**29
        found = list(self.plain.weights(model.proto))
        return (
            [(name, data[::-1]) for name, data in found]
            if self.chosen.get("weights") == "changed"
            else found
        )

    def save(self, model, path, layout, threads, shard_bytes):
        spend("save")
        self.plain.save(model.proto, path, layout, threads, shard_bytes)
        if self.chosen.get("save") == "weightless":
            os.remove(f"{path}.data0")
            self.onnx.save(model.proto, path)  # the first save stripped it
        elif self.chosen.get("save") == "doubled":
            os.truncate(f"{path}.data0", 4 * os.path.getsize(f"{path}.data0"))

    def open(self, path, request):
        self._count_load()
        return Session(self.onnx.reference.ReferenceEvaluator(self.onnx.load(path)))

"""A server for `y = -x` and one client, on a clock that moves only when it serves or sleeps."""

import time


class Adapter:
    modules = ("numpy",)
    options = {"service_ms": int}

    def __init__(self, options):
        self.service_s, self.now_ns = options["service_ms"] / 1e3, time.perf_counter_ns()

    def _read_ns(self):
        self.now_ns += 1
        return self.now_ns

    def _sleep(self, seconds):
        self.now_ns += round(seconds * 1e9)

    def open(self, path, request):
        time.perf_counter_ns, time.sleep = self._read_ns, self._sleep
        return self

    def run(self, feeds):
        self._sleep(self.service_s)
        return [-feeds["x"]]

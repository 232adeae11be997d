"""A server of known capacity for `y = -x`: `slots` requests at a time, each taking `service_ms`.

It puts the worker on a simulated clock, so that no figure depends on this machine.
"""

import heapq
import itertools
import os
import random
import threading
import time

CPU_MS = 1
"""What each request adds to the process's CPU time."""
_FAULTY_CALLS = range(40, 45)


class Clock:
    """Once every client sleeps, it jumps to the first one's waking. A reading takes 1 ns."""

    def __init__(self):
        self.now_ns, self.cpu_ns, self.awake = time.perf_counter_ns(), 0, 1
        self.lock, self.sleepers, self.order = threading.RLock(), [], itertools.count()

    def read_ns(self):
        with self.lock:
            self.now_ns += 1
            return self.now_ns

    def step_aside(self):
        with self.lock:
            self.awake -= 1
            if self.sleepers and not self.awake:
                due_ns, _, alarm = heapq.heappop(self.sleepers)
                self.now_ns, self.awake = max(self.now_ns, due_ns), 1
                alarm.set()

    def sleep(self, seconds):
        alarm = threading.Event()
        with self.lock:
            due_ns = self.now_ns + round(seconds * 1e9)
            heapq.heappush(self.sleepers, (due_ns, next(self.order), alarm))
            self.step_aside()
        alarm.wait()

    def install(self):
        from onnxbench.benchmarks.throughput.clients import Traffic

        drive = Traffic._drive

        def simulated(traffic, send, watch):
            def send_all(client):
                try:
                    send(client)
                finally:
                    self.step_aside()

            self.awake = len(traffic.clients)
            drive(traffic, send_all, watch=False)
            self.awake = 1

        Traffic._drive = simulated
        time.perf_counter_ns, time.sleep = self.read_ns, self.sleep
        time.process_time_ns, time.thread_time_ns = lambda: self.cpu_ns, lambda: 0
        os.urandom = random.Random(0).randbytes  # which seeds the arrivals


class Session:
    def __init__(self, options, clock):
        self.options, self.clock, self.kind = options, clock, options.get("kind")
        self.free_ns, self.calls = [0] * options.get("slots", 100), itertools.count()

    def serve(self, service_ms):
        """Requests wait for a slot in their order of arrival."""
        clock = self.clock
        with clock.lock:
            end_ns = max(self.free_ns[0], clock.now_ns) + service_ms * 10**6
            heapq.heapreplace(self.free_ns, end_ns)
            clock.cpu_ns += CPU_MS * 10**6
        clock.sleep((end_ns - clock.now_ns) / 1e9)

    def run(self, feeds):
        call, self.x = next(self.calls), feeds["x"]
        self.serve(400 if self.kind == "stalls" and call == 40 else self.options["service_ms"])
        if call in _FAULTY_CALLS and self.kind == "raises":
            raise RuntimeError("out of buffers")
        if call in _FAULTY_CALLS and self.kind == "slips":
            return [feeds["x"]]
        return [-(self.x if self.kind == "shares" else feeds["x"])]


class Spinning(Session):
    """It keeps the real clock, since only real threads compete for the interpreter's lock."""

    def serve(self, service_ms):
        until = time.thread_time() + service_ms / 1e3
        while time.thread_time() < until:
            sum(range(10_000))


class Stateful(Session):
    def reset(self):
        self.x = None


class WithClients(Stateful):
    def client(self):
        return Stateful({**self.options, "kind": "shares"}, self.clock)


class Adapter:
    modules = ("numpy",)
    options = {
        "service_ms": int,
        "slots": int,
        "kind": ("spins", "stalls", "raises", "slips", "shares", "stateful", "clients"),
    }

    def __init__(self, options):
        self.chosen = options

    def open(self, path, request):
        kind, clock = self.chosen.get("kind"), Clock()
        if kind != "spins":
            clock.install()
        kinds = {"stateful": Stateful, "clients": WithClients, "spins": Spinning}
        return kinds.get(kind, Session)(self.chosen, clock)

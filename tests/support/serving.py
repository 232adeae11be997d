"""A server of known capacity for `y = -x`: `slots` requests at a time, each taking `service_ms`."""

import itertools
import threading
import time

_FAULTY_CALLS = range(40, 45)


class Session:
    def __init__(self, options):
        self.service_s, self.kind = options.get("service_ms", 0) / 1e3, options.get("kind")
        self.slots, self.calls = threading.Semaphore(options.get("slots", 1000)), itertools.count()

    def run(self, feeds):
        call, self.x = next(self.calls), feeds["x"]
        if self.kind == "spins":
            until = time.thread_time() + self.service_s
            while time.thread_time() < until:
                sum(range(10_000))
        elif self.service_s:
            with self.slots:
                time.sleep(0.4 if self.kind == "stalls" and call == 40 else self.service_s)
        if call in _FAULTY_CALLS and self.kind == "raises":
            raise RuntimeError("out of buffers")
        if call in _FAULTY_CALLS and self.kind == "slips":
            return [feeds["x"]]
        return [-(self.x if self.kind == "shares" else feeds["x"])]


class Stateful(Session):
    def reset(self):
        self.x = None


class WithClients(Stateful):
    def client(self):
        return Stateful({"service_ms": self.service_s * 1e3, "kind": "shares"})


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
        kinds = {"stateful": Stateful, "clients": WithClients}
        return kinds.get(self.chosen.get("kind"), Session)(self.chosen)

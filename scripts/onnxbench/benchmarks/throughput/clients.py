"""Clients: threads that send requests, back to back or when each is due."""

from __future__ import annotations

import sys
import threading
import time
from array import array
from collections.abc import Callable, Iterator
from itertools import repeat
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds, Run, Session

    Show = Callable[[object], int]
    """Takes a request's outputs, and says how many nanoseconds to let pass before the next."""

_WATCH_EVERY_S = 0.01
NEVER_NS = 2**62


class Stop(NamedTuple):
    """A load lasts `least_s`, and then until `wanted` requests are done or `most_s` is over."""

    least_s: float
    most_s: float
    wanted: int
    most_calls: int


def _one_request(session: Session) -> Run:
    """A server pays for a fresh state, so `reset` is part of the request."""
    run, reset = session.run, getattr(session, "reset", None)
    if reset is None:
        return run

    def from_fresh_state(feeds: Any) -> list[Any]:
        reset()
        return run(feeds)

    return from_fresh_state


def _waits() -> int:
    """How often this thread has blocked. Only Linux tells."""
    if sys.platform != "linux":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


class Client:
    """A thread, which lives through all loads, and what it saw in the latest."""

    def __init__(self, session: Session, feeds: Feeds) -> None:
        self.run, self.feeds = _one_request(session), feeds
        self.orders: SimpleQueue[Callable[[Client], None]] = SimpleQueue()
        self.forget()
        threading.Thread(target=self._obey, daemon=True).start()

    def _obey(self) -> None:
        while True:
            self.orders.get()(self)

    def forget(self) -> None:
        self.latencies_ns = array("q")
        self.lateness_ns = array("q")
        """By how much it woke too late, for each request that it slept for."""
        self.last: object = None
        self.ended_ns = self.shown = self.showing_cpu_ns = self.busy_ns = 0


class Traffic:
    """One stretch of requests from all clients. Call one of its two ways to send, once."""

    def __init__(self, clients: list[Client], show: Show) -> None:
        self.clients, self._show = clients, show
        self.errors: list[BaseException] = []
        self.start_ns = self.cpu_ns = 0
        self.looks = self.looks_at_held_lock = 0
        """Looks at Python's interpreter lock, which only one thread can hold at a time."""

    def count(self) -> int:
        return sum(len(client.latencies_ns) for client in self.clients)

    def span_ns(self) -> int:
        return max(max(client.ended_ns for client in self.clients) - self.start_ns, 1)

    def _begin(self) -> None:
        self.cpu_ns, self.start_ns = -time.process_time_ns(), time.perf_counter_ns()

    def _drive(self, send: Callable[[Client], None], watch: bool) -> None:
        gate = threading.Barrier(len(self.clients), self._begin)
        done: SimpleQueue[None] = SimpleQueue()

        def take_part(client: Client) -> None:
            try:
                gate.wait()
                send(client)
            except BaseException as error:
                self.errors.append(error)
            done.put(None)

        for client in self.clients:
            client.forget()
        for client in self.clients:
            client.orders.put(take_part)
        own_cpu_ns = time.thread_time_ns()
        while watch and done.empty():
            before = _waits()
            time.sleep(_WATCH_EVERY_S)
            self.looks += 1
            self.looks_at_held_lock += _waits() - before > 1  # for the sleep, and for the lock
        for _ in self.clients:
            done.get()
        own_cpu_ns = time.thread_time_ns() - own_cpu_ns
        self.cpu_ns += time.process_time_ns() - own_cpu_ns
        self.cpu_ns -= sum(client.showing_cpu_ns for client in self.clients)
        if self.errors:
            raise self.errors[0]

    def _shown(self, client: Client, outputs: object) -> int:
        """Show these outputs, and return when this client is to show the next."""
        before_ns = time.thread_time_ns()
        pause_ns = self._show(outputs) * len(self.clients)
        client.shown += 1
        client.showing_cpu_ns += time.thread_time_ns() - before_ns
        return time.perf_counter_ns() + pause_ns

    def back_to_back(self, stop: Stop, first_pause_ns: int, watch: bool = False) -> None:
        """Each client sends its next request as soon as it has the answer to the last."""
        calls = max(-(-stop.most_calls // len(self.clients)), 1)

        def send(client: Client) -> None:
            run, feeds, clock = client.run, client.feeds, time.perf_counter_ns
            record = client.latencies_ns.append
            least_ns, most_ns = (self.start_ns + int(s * 1e9) for s in stop[:2])
            show_ns = self.start_ns + first_pause_ns * (self.clients.index(client) + 1)
            look_up_ns, outputs = min(show_ns, least_ns), None
            sent_ns = now_ns = clock()
            for _ in repeat(None, calls):
                outputs = None
                outputs = run(feeds)
                now_ns = clock()
                record(now_ns - sent_ns)
                sent_ns = now_ns
                if now_ns >= look_up_ns:
                    is_enough = now_ns >= least_ns and self.count() >= stop.wanted
                    if is_enough or now_ns >= most_ns or self.errors:
                        break
                    if now_ns >= show_ns:
                        show_ns = self._shown(client, outputs)
                    look_up_ns, sent_ns = min(show_ns, least_ns), clock()
            client.last, client.ended_ns = outputs, now_ns

        self._drive(send, watch)

    def when_due(self, schedule_ns: array[int], give_up_ns: int, first_pause_ns: int) -> None:
        """The first free client takes the next request. Its latency counts from when it was due.

        Both times count from the start. Requests that still wait at `give_up_ns` are dropped.
        """
        pending: Iterator[int] = iter(schedule_ns)
        taking = threading.Lock()

        def send(client: Client) -> None:
            run, feeds, clock = client.run, client.feeds, time.perf_counter_ns
            start_ns = self.start_ns
            show_ns = start_ns + first_pause_ns * (self.clients.index(client) + 1)
            while not self.errors:
                free_ns = clock()
                with taking:
                    due_ns = next(pending, None)
                    if due_ns is None or (free_ns - start_ns > give_up_ns and self.count()):
                        return
                client.last, due_ns = None, due_ns + start_ns
                if due_ns > free_ns:
                    while (ahead_ns := due_ns - clock()) > 0:
                        time.sleep(ahead_ns / 1e9)
                    client.lateness_ns.append(-ahead_ns)
                client.last = run(feeds)
                client.ended_ns = now_ns = clock()
                client.latencies_ns.append(now_ns - due_ns)
                client.busy_ns += now_ns - max(due_ns, free_ns)
                if now_ns >= show_ns:
                    show_ns = self._shown(client, client.last)

        self._drive(send, watch=False)

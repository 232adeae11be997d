"""A dataset's requests in a worker: read between the calls, with their outputs kept on the disk."""

from __future__ import annotations

import pickle
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from onnxbench.worker import running, streams, values
from onnxbench.worker.running import Answer
from onnxbench.worker.sample import Failure, Sample

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Feeds
    from onnxbench.contracts.reference import Reference

_HELD_BYTES = 2**20
"""The limit for the requests that stay in memory, and again for those that are read ahead."""
_BYTES_AROUND_AN_ARRAY = 512


def nbytes(feeds: Feeds) -> int:
    items = (i for fed in feeds.values() for i in (fed if isinstance(fed, list) else [fed]))
    return sum(getattr(item, "nbytes", 0) + _BYTES_AROUND_AN_ARRAY for item in items)


class Requests:
    """A dataset's requests, numbered in their seeded order."""

    def __init__(self, sample: Sample, session: Any) -> None:
        if hasattr(session, "replay"):
            raise Failure("unsupported", "a streaming session cannot serve a dataset's requests")
        self.sample, folder = sample, sample.case["reference"]["folder"]
        self._reader = streams.Reader(f"{folder}/requests")
        index = values.load(f"{folder}/index")
        self.count, self.sizes = len(self._reader), index["sizes"]
        self.new_shapes = index["new_shapes"]
        """The requests that are the first to have their shape."""
        self._held: dict[int, Feeds] = {}
        self._held_bytes = self._told_ns = 0
        self._kept = open(f"{sample.case['scratch']}/outputs", "w+b")  # noqa: SIM115

    def feeds(self, number: int) -> Feeds:
        if number in self._held:
            return self._held[number]
        feeds: Feeds = self._reader[number]["feeds"]
        if self._held_bytes + (size := nbytes(feeds)) <= _HELD_BYTES:
            self._held[number], self._held_bytes = feeds, self._held_bytes + size
        return feeds

    def _batches(self, numbers: Iterable[int]) -> Iterator[list[tuple[int, Feeds]]]:
        """Read small requests ahead, so that short calls follow each other as in a server."""
        batch: list[tuple[int, Feeds]] = []
        size = 0
        for number in numbers:
            batch.append((number, self.feeds(number)))
            if (size := size + nbytes(batch[-1][1])) >= _HELD_BYTES:
                yield batch
                batch.clear()
                size = 0
        yield batch

    def _tell_progress(self, now_ns: int) -> None:
        """Restart the time limit, since a large dataset may take any time in all."""
        if now_ns - self._told_ns > 1e9:
            self._told_ns = now_ns
            self.sample.send("progress")

    def call(self, session: Any, numbers: Iterable[int], keep: bool = False) -> Iterator[int]:
        """Run these requests, and yield the duration of each. With `keep`, store the outputs."""
        run, reset, clock = session.run, getattr(session, "reset", None), time.perf_counter_ns
        number = None
        try:
            with self.sample.library("run"):
                for batch in self._batches(numbers):
                    for number, feeds in batch:
                        if reset:
                            reset()
                        start = clock()
                        outputs = run(feeds)
                        outputs = outputs if keep else None
                        end = clock()
                        if keep:
                            pickle.dump((number, outputs), self._kept, 5)
                            outputs = None
                        self._tell_progress(end)
                        yield end - start
        except Failure as failure:
            if number is not None:
                failure.reason = f"{self._reader[number]['name']}: {failure.reason}"
            raise

    def kept(self) -> Iterator[tuple[int, Any]]:
        """Yield the number and the outputs of each request whose outputs were stored."""
        end = self._kept.seek(0, 2)
        self._kept.seek(0)
        while self._kept.tell() < end:
            yield pickle.load(self._kept)

    def answers(self, reference: Reference, found: Iterable[tuple[int, Any]]) -> Iterator[Answer]:
        """Yield these outputs, each with its request and what this reference gave for that."""
        folder = reference["folder"]
        with (
            streams.Reader(f"{folder}/requests") as requests,
            streams.Reader(f"{folder}/expected") as stored,
        ):
            for number, outputs in found:
                self._tell_progress(time.perf_counter_ns())
                request, expected = requests[number], stored[number]
                yield Answer(
                    outputs,
                    expected["outputs"],
                    request["feeds"],
                    expected["decided"],
                    request["name"],
                )

    def check(self, found: Iterable[tuple[int, Any]], metrics: Iterable[str]) -> None:
        """Hold these outputs against the reference. Call it after the last memory reading."""
        reference = self.sample.case["reference"]
        if reason := reference["missing"].get("expected"):
            self.sample.note(checks={"outputs": {"unchecked": [reason]}})
        else:
            running.check_answers(self.sample, "outputs", self.answers(reference, found), metrics)

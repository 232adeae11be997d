"""Let the clients send a dataset's requests, in their seeded order."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxbench.worker import requests

if TYPE_CHECKING:
    from onnxbench.adapters.protocols import Run

_MOST_REQUESTS, _MOST_BYTES = 300, 2**25


class Mix:
    """A load reads nothing from the disk, so of a large dataset it sends only a sample.

    That sample is spread evenly over the sizes of the requests.
    """

    def __init__(self, dataset: requests.Requests, typical: Any) -> None:
        fitting = max(_MOST_BYTES // requests.nbytes(typical), 2)
        count = min(dataset.count, _MOST_REQUESTS, fitting)
        places = ((np.arange(count) + 0.5) * dataset.count / count).astype(int)
        numbers = sorted(np.argsort(dataset.sizes, kind="stable")[places].tolist())
        self.held = [(number, dataset.feeds(number)) for number in numbers]
        self.restart()

    def restart(self) -> None:
        self._next = itertools.cycle(self.held).__next__

    def through(self, run: Run) -> Any:
        """Return a call that sends the next request, and gives its number with its outputs."""

        def send_next(_: object) -> tuple[int, Any]:
            number, feeds = self._next()
            return number, run(feeds)

        return send_next

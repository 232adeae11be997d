"""onnxruntime, made to do a share more real work. Both sides pay for this wrapper."""

from __future__ import annotations

import itertools
from typing import Any

from onnxbench.adapters import Request, onnxruntime

_OVERHEAD_BELOW = 2**14
"""With fewer float elements, a call's time hardly depends on their number."""


class Adapter(onnxruntime.Adapter):
    options: Any = {"more": float}

    @staticmethod
    def check_options(options: Any) -> None:
        """None of them is onnxruntime's."""

    def __init__(self, options: Any) -> None:
        super().__init__({})
        self.more = options["more"]

    def open(self, path: str, request: Request) -> Any:
        import numpy

        session: Any = super().open(path, request)
        plain, calls, kept = session.run, itertools.count(1), dict[str, Any]()
        every = round(1 / (self.more or 0.1))

        def again_now_and_then(feeds: Any) -> Any:
            if next(calls) % every == 0 and self.more:
                plain(feeds)
            return plain(feeds)

        def again_on_a_part(feeds: Any) -> Any:
            """A longer array lies otherwise in its pages, which can hide all of the difference."""
            plain({name: a[: int(len(a) * self.more) or 1] for name, a in feeds.items()})
            return plain(feeds)

        def on_longer_inputs(feeds: Any) -> Any:
            if not kept:  # the check wants the outputs of the inputs as they were
                kept["outputs"], kept["feeds"] = plain(feeds), {}
                for name, array in feeds.items():
                    tail = array[..., : round(array.shape[-1] * self.more)]
                    kept["feeds"][name] = numpy.concatenate([array, tail], -1)
            plain(kept["feeds"])
            return kept["outputs"]

        if request.operator:
            is_small = (request.inputs[0]["shape"] or [0])[0] < _OVERHEAD_BELOW
            session.run = again_now_and_then if is_small else again_on_a_part
        else:
            session.run = on_longer_inputs
        return session

"""onnxruntime, which times a bare loop over the same session and inputs after its last turn."""

from __future__ import annotations

import statistics
import time
from typing import Any

from onnxbench.adapters import Request, onnxruntime

_SECONDS = 0.02


class Adapter(onnxruntime.Adapter):
    def open(self, path: str, request: Request) -> Any:
        session: Any = super().open(path, request)
        run = session.run

        def seconds_per_call(feeds: Any, calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls):
                run(feeds)
            return (time.perf_counter() - start) / calls

        def settings(feeds: Any) -> dict[str, float]:
            calls = max(int(_SECONDS / 20 / seconds_per_call(feeds, 5)), 1)
            times_s = [seconds_per_call(feeds, calls) for _ in range(20)]
            return {"bare_s": statistics.median(times_s[10:])}

        session.settings = settings
        return session

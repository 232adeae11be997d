"""An adapter that watches how much CPU Snakemake uses while its sample runs."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from onnxbench.adapters import Request, numpy


def _cpu_s(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


class Adapter(numpy.Adapter):
    def open(self, path: str, request: Request) -> Any:
        import psutil

        snakemake = psutil.Process().parents()[1]
        if "snakemake" not in " ".join(snakemake.cmdline()):
            raise RuntimeError("the launcher's parent is not Snakemake")
        before_s, start = _cpu_s(snakemake.pid), time.perf_counter()
        time.sleep(1)
        share = (_cpu_s(snakemake.pid) - before_s) / (time.perf_counter() - start)
        session: Any = super().open(path, request)
        session.settings = lambda feeds: {"snakemake_cpu_share": share}
        return session

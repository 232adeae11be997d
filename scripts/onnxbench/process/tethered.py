"""Run a command so that neither it nor anything that it starts outlives this process."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# It reads a pipe whose other end only we hold. However we end, it then kills its process group.
_GUARD = ("sh", "-c", "read _; kill -KILL 0")


@dataclass(frozen=True)
class Done:
    status: int
    output: str


def run(
    command: Sequence[str], variables: Mapping[str, str], limit_s: float, folder: str | None = None
) -> Done:
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard,
    ):
        try:
            status = subprocess.run(
                command,
                cwd=folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=limit_s,
                process_group=guard.pid,
            ).returncode
        except subprocess.TimeoutExpired:
            name = os.path.basename(command[0])
            return Done(-signal.SIGKILL, f"{name} did not finish within {limit_s:g} s")
        output.seek(0)
        return Done(status, output.read().decode(errors="replace"))

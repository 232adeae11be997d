"""Run a command to its end. Neither it nor anything that it starts outlives this process."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

# It reads a process group's number from a pipe whose other end only we hold. However we end, the
# pipe then closes, and it kills that group.
_GUARD = ("/bin/sh", "-c", 'read group || exit; read _; kill -s KILL -- "-$group" 2>/dev/null')


@dataclass(frozen=True)
class Done:
    status: int
    stdout: str
    stderr: str
    timed_out: bool
    """Whether the command ran out of time. If so, its standard error ends by saying that."""


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _wait(process: subprocess.Popen[bytes], limit_s: float) -> bool:
    """Wait for a process, and say whether it ran out of time.

    `Popen.wait` is not used with a limit, because it then polls and is up to 50 ms late.
    """
    deadline, timer = time.monotonic() + limit_s, threading.Timer(limit_s, process.kill)
    try:
        timer.start()
        return process.wait() == -signal.SIGKILL and time.monotonic() >= deadline
    finally:
        timer.cancel()


def run(
    command: Sequence[str],
    *,
    limit_s: float,
    variables: Mapping[str, str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    stdin: str = "",
    merge_stderr: bool = False,
) -> Done:
    """Run a command to its end. Raises `OSError` if the command cannot be started.

    It has no controlling terminal, so a prompt on /dev/tty fails at once. With `merge_stderr`,
    `stdout` holds both streams in the order in which they were written.
    """
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        subprocess.Popen(_GUARD, stdin=subprocess.PIPE, env={}, start_new_session=True) as guard,
    ):
        given.write(stdin.encode())
        given.seek(0)
        errors = stdout if merge_stderr else stderr
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=given,
            stdout=stdout,
            stderr=errors,
            start_new_session=True,
        )
        assert guard.stdin
        os.write(guard.stdin.fileno(), b"%d\n" % process.pid)
        timed_out = _wait(process, limit_s)
        guard.communicate()
        if timed_out:
            name = os.path.basename(command[0])
            errors.write(f"\n{name} did not finish within {limit_s:g} s".encode())
        return Done(process.returncode, _text(stdout), _text(stderr), timed_out)

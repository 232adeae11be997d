"""Snakemake's process. It starts before its arguments are known, and imports in the meantime."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import Any

from onnxbench.process import garbage

# Until its first job, Ctrl-C just ends Snakemake, rather than raising in the midst of an import.
_START = f"""import signal
if signal.getsignal(2) is signal.default_int_handler: signal.signal(2, signal.SIG_DFL)
import {__name__} as standby; standby.serve()"""


def serve() -> None:
    """This runs in Snakemake's process."""
    garbage.relax()
    import runpy

    from snakemake import cli

    from onnxbench.engine import chatter

    cli.get_argument_parser()  # which imports the plug-ins
    with open(int(sys.argv[1]), "rb") as pipe:
        if not (order := pipe.read()):
            return
    sys.argv[1:], variables, marks = json.loads(order)
    os.environ.update(variables)
    if marks:
        chatter.hide(marks)
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)


class Standby:
    """Serves one run. Leaving the context ends a process that was never used.

    `bell` is a descriptor in Snakemake's process. A byte written there calls `when_rung` here.
    """

    def __init__(self) -> None:
        (inbox, orders), (ear, self.bell) = os.pipe(), os.pipe()
        self._orders, self._ear = open(orders, "wb"), open(ear, "rb", 0)  # noqa: SIM115
        command = [sys.executable, "-P", "-c", _START, str(inbox)]
        self._process = subprocess.Popen(command, pass_fds=(inbox, self.bell))
        os.close(inbox)
        os.close(self.bell)

    def run(
        self,
        arguments: list[str],
        variables: Mapping[str, str],
        marks: list[str],
        when_rung: Callable[[], None] | None,
    ) -> int:
        """Run Snakemake, and return its status. With `marks`, as for `chatter.hide`, it is quiet.

        After Ctrl-C, this raises `KeyboardInterrupt` once Snakemake has ended.
        """
        try:
            with self._orders:
                self._orders.write(json.dumps([arguments, variables, marks]).encode())
            if when_rung and self._ear.read(1):
                when_rung()
            return self._process.wait()
        except BrokenPipeError:  # it could not start, and has said why
            return self._process.wait()
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                self._process.wait(1)  # from a terminal, it got the signal too
            except subprocess.TimeoutExpired:
                self._process.send_signal(signal.SIGINT)
            raise
        finally:
            self._process.wait()

    def __enter__(self) -> Standby:
        return self

    def __exit__(self, *_: Any) -> None:
        self._process.kill()
        self._process.wait()
        self._orders.close()
        self._ear.close()

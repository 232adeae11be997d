"""One run to a folder."""

import errno
import fcntl
import subprocess
import sys

import pytest

from onnxbench.engine import lock
from onnxbench.errors import Refused
from onnxbench.store import layout
from support.awkward_models import write

pytestmark = pytest.mark.usefixtures("here")


def test_the_lock_names_its_owner_and_dies_with_it():
    code = "from onnxbench.engine import lock\nlock.acquire()\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as owner:
        owner.stdout.readline()
        for _ in range(2):
            with pytest.raises(Refused, match=rf"holds its lock \(process {owner.pid} on "):
                lock.acquire()
        owner.kill()
    lock.acquire()


def test_without_locks_a_run_goes_on_and_clears_nothing(here, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", missing)
    leftover = write(here / layout.SCRATCH / "live", b"")
    lock.acquire()
    assert leftover.exists()


def test_a_folder_that_cannot_be_written_is_refused(here):
    write(here / "results", b"")
    with pytest.raises(Refused, match="cannot write to"):
        lock.acquire()

"""The one way in which a command is run to its end."""

import os
import subprocess
import sys

import psutil
import pytest

from onnxbench.process import child
from support.project import wait_until

BOTH = ["sh", "-c", "echo one; echo two >&2; cat; exit 3"]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != "zombie"
    except psutil.NoSuchProcess:
        return False


def test_the_streams_come_apart_or_in_their_order():
    text = "é" * 100_000
    assert child.run(BOTH, limit_s=60, stdin=text) == child.Done(3, f"one\n{text}", "two\n", False)
    assert child.run(BOTH, limit_s=60, stdin="three", merge_stderr=True).stdout == "one\ntwo\nthree"


def test_a_command_is_ended_at_its_limit_with_all_that_it_started():
    done = child.run(["sh", "-c", "sleep 99 & echo $!; wait"], limit_s=1)
    assert done.timed_out and done.status
    assert done.stderr.splitlines()[-1] == "sh did not finish within 1 s"
    wait_until(lambda: not is_alive(int(done.stdout)), 10)
    assert not child.run(["sh", "-c", "kill -KILL $$"], limit_s=60).timed_out


def test_a_missing_program_raises():
    with pytest.raises(FileNotFoundError):
        child.run(["no-such-program"], limit_s=60)


def test_a_command_and_what_it_started_die_with_their_parent():
    code = "from onnxbench.process import child\n"
    code += "child.run(['sh', '-c', 'sleep 99 & sleep 99'], limit_s=99)"
    with subprocess.Popen([sys.executable, "-c", code]) as job:
        below = psutil.Process(job.pid).children
        wait_until(lambda: [p.name() for p in below(recursive=True)].count("sleep") == 2)
        started = below(recursive=True)
        job.kill()
    wait_until(lambda: not any(is_alive(process.pid) for process in started), 10)


def test_a_prompt_fails_at_once_though_the_parent_has_a_terminal():
    code = """import os, sys
from onnxbench.process import child
os.login_tty(int(sys.argv[1]))
open("/dev/tty").close()
done = child.run(["sh", "-c", "read answer < /dev/tty"], limit_s=20)
sys.exit(0 if done.status and not done.timed_out and "/dev/tty" in done.stderr else 7)"""
    ours, theirs = os.openpty()
    with open(ours), open(theirs):
        command = [sys.executable, "-c", code, str(theirs)]
        assert subprocess.run(command, pass_fds=[theirs]).returncode == 0

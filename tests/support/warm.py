"""`python -m MODULE` in a process of its own, forked from one that has done the imports.

Those take most of the time of a short command. What the command starts is started as usual.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile

LIMIT_S = 900
_running = []
"""The server, if there is one, with the surroundings that it was started in."""


@atexit.register
def _stop():
    while _running:
        _running.pop()[0].communicate()


def _server():
    """Imports may read the environment, so a test that changes it gets a new server."""
    variables = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    surroundings = variables, os.sched_getaffinity(0) if sys.platform == "linux" else None
    if not _running or _running[0][1] != surroundings:
        _stop()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started = subprocess.Popen([sys.executable, "-P", __file__], cwd="/", text=True, **pipes)
        _running.append((started, surroundings))
    return _running[0][0]


def run(module, arguments, folder, imports_package_anew=False):
    """Import the package anew where the command may find another copy of it."""
    server = _server()
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        streams = [os.devnull, stdout.name, stderr.name]
        order = [module, list(map(str, arguments)), str(folder), streams, imports_package_anew]
        print(json.dumps(order), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


def _become(module, arguments, folder, streams, imports_package_anew):
    if imports_package_anew:
        for name in [name for name in sys.modules if name.partition(".")[0] == "onnxbench"]:
            del sys.modules[name]
    for number, path in enumerate(streams):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(folder)
    signal.alarm(LIMIT_S)
    sys.path.insert(0, folder)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def _serve():
    import snakemake.cli

    from onnxbench import catalogue
    from onnxbench.process import garbage

    snakemake.cli.get_argument_parser()  # which imports the plug-ins
    catalogue.built_in()
    for module in ("commands.run", "engine.run", "report.terminal"):
        __import__(f"onnxbench.{module}")
    garbage.relax()
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
            return
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()

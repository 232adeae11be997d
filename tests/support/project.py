"""A working folder in which the real command and the real Snakemake run."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from support import warm

ROOT = Path(__file__).resolve().parents[2]
FAULTY = str(ROOT / "tests" / "support" / "faulty.py")
TABLE_ONLY = ("--", "results/summary.csv")


def faulty(fault="none", **options):
    return {"adapter": FAULTY, "options": {"fault": fault, **options}}


def clocked(cost_us):
    """An implementation with a clock of its own, so that verdicts do not depend on this machine."""
    return {"adapter": str(ROOT / "tests/support/clocked.py"), "options": {"cost_us": cost_us}}


def kernels(*names, samples=1, sizes=(64,), **more):
    """The smallest config that measures something."""
    settings = {"ops": ["Exp"], "sizes": list(sizes), "implementations": list(names)}
    config = {"preset": "smoke", "samples": samples, "floor": False, "control": False}
    return {**config, "run": ["kernels"], "benchmarks": {"kernels": settings}, **more}


def without_means(rows):
    """A case of `kernels` has two rows. Tests mean its median, unless they ask for the other."""
    return [row for row in rows if row["metric"] != "latency_mean"] or rows


def wait_until(condition, limit_s=120):
    deadline = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def _heed_ctrl_c():
    """A shell starts background commands, such as a CI run, with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _checked(done, status):
    output = done.stdout + done.stderr
    assert done.returncode == status, output
    assert "Traceback" not in output, output
    return output


class Project:
    def __init__(self, folder, python=sys.executable):
        self.folder, self.results, self.python = folder, folder / "results", str(python)
        folder.mkdir(parents=True, exist_ok=True)

    def configure(self, config):
        (self.folder / "config.yaml").write_text(json.dumps(config, ensure_ascii=False))
        return self

    def execute(self, *command, status=0):
        command = list(map(str, command))
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=warm.LIMIT_S
        )
        return _checked(done, status)

    def _module(self, name, arguments, status, imports_package_anew=False):
        if self.python != sys.executable:
            return self.execute(self.python, "-m", name, *arguments, status=status)
        return _checked(warm.run(name, arguments, self.folder, imports_package_anew), status)

    def cli(self, *arguments, status=0):
        return self._module("onnxbench", arguments, status)

    def run(self, *arguments, status=0):
        return self.cli("run", "--configfile", "config.yaml", *arguments, status=status)

    def snakemake(self, *arguments, root=ROOT, status=0):
        arguments = ("-s", root / "Snakefile", *arguments)
        return self._module("snakemake", arguments, status, imports_package_anew=root != ROOT)

    def start(self, *arguments):
        """`onnxbench run` in the background, in a process group of its own."""
        command = [self.python, "-m", "onnxbench", "run", "--configfile", "config.yaml", *arguments]
        with (self.folder / "output.txt").open("w") as output:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=_heed_ctrl_c,
            )

    def raw(self):
        """Every record's bytes, by path."""
        paths = sorted((self.results / "raw").rglob("*.json"))
        return {path.relative_to(self.results): path.read_bytes() for path in paths}

    def records(self):
        return sorted(map(json.loads, self.raw().values()), key=lambda record: record["started_at"])

    def added_by(self, action):
        """The records that an action adds. It must leave the others as they were."""
        before = self.raw()
        action()
        after = self.raw()
        assert before.items() <= after.items()
        return [json.loads(content) for path, content in after.items() if path not in before]

    def rows(self, **wanted):
        with (self.results / "summary.csv").open(newline="", encoding="utf-8") as file:
            return without_means([r for r in csv.DictReader(file) if wanted.items() <= r.items()])

    def row(self, **wanted):
        (row,) = self.rows(**wanted)
        return row

    def processes(self):
        """Return the live processes that work in this folder."""
        found = psutil.process_iter(["cwd", "status", "cmdline"])
        return [
            p for p in found if p.info["cwd"] == str(self.folder) and p.info["status"] != "zombie"
        ]

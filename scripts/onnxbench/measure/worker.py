"""The measured process. It reads its case from one pipe and sends results down another.

Whatever it imports before a cold start's stamps makes a library's import look cheaper, so it
speaks `marshal`, which is built in.
"""

from __future__ import annotations

import marshal
import os
import posix  # `os.stat` is wrapped, and would note each file
import sys

from onnxbench.process import bytecode, modules
from onnxbench.process.descendants import children
from onnxbench.worker.sample import Failure, Sample

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CHILD_CPU_S = 0.1  # some imports ask a short command for the platform
_DISK_FULL = (27, 28, 69, 122)  # EFBIG, ENOSPC, and EDQUOT on macOS and on Linux


def _plain(value: Any) -> Any:
    """Reduce what an adapter returned to what JSON can hold."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if value is None or type(value) in (str, int, bool):
        return value
    return float(value) if isinstance(value, float) and value - value == 0 else str(value)


def _bytecode_state(started_at: float) -> str:
    """Return `cached`, `compiled` if this process wrote bytecode, or `missing` if it could not."""
    state = "cached"
    for name, module in list(sys.modules.items()):
        cached = getattr(getattr(module, "__dict__", {}).get("__spec__"), "cached", None)
        if isinstance(cached, str) and name != "__main__":
            try:
                if posix.stat(cached).st_mtime >= started_at:
                    return "compiled"
            except OSError:
                state = "missing"
    return state


def _take(sample: Sample) -> None:
    case, origins = sample.case, None
    bytecode.distrust_old()
    if "notes_descriptor" in case:
        from onnxbench.worker.origins import Origins

        origins = Origins(case)
    try:
        module = modules.load(case["measure"], "benchmark")
        if case.get("is_parent"):
            from onnxbench.worker import forking

            forking.become_worker(sample)
        (module.floor if case["role"] == "floor" else module.measure)(sample)
    except Failure as failure:
        sample.send("ended", failure.status, failure.reason, failure.spoils)
    except MemoryError:
        sample.send("ended", "crashed", "out of memory", False)
    if hasattr(sample.adapter, "version"):
        try:
            sample.note(version=str(sample.adapter.version()))
        except Exception as error:
            sample.send("ended", "crashed", f"fault in the adapter's version(): {error!r}", True)
    sample.note(
        python=sys.version.split()[0],
        interpreter=sys.executable,
        bytecode=_bytecode_state(case["started_at"]),
        child_processes=bool(children(os.getpid())) or sum(os.times()[2:4]) > _CHILD_CPU_S,
    )
    if origins:
        origins.finish()


def main(arguments: list[str]) -> int:
    requests, results = map(int, arguments[:2])
    orders = open(requests, "rb")  # noqa: SIM115  (it stays open for the turns)
    for descriptor in (requests, results):
        os.set_inheritable(descriptor, False)

    def receive() -> bytes:
        return orders.read(int.from_bytes(orders.read(4), "little"))

    def send(*message: Any) -> None:
        data = marshal.dumps(_plain(message), 4)
        view = memoryview(len(data).to_bytes(4, "little") + data)
        while view:
            view = view[os.write(results, view) :]

    case = marshal.loads(receive())
    try:
        _take(Sample(case, send, receive))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            send("error", f"the disk is full ({error.strerror}). Free some space and run again.")
        else:
            import traceback

            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == case["measure"]]
            if case["measure"].endswith(".py"):
                where = case["measure"] + "".join(f", line {line}" for line in lines[-1:])
                said = f"the benchmark {where}: {type(error).__name__}: {error}"
            else:
                said = f"onnxbench itself; please report it.\n{traceback.format_exc()}"
            send("error", f"a fault in {said}")
    send("done")
    os._exit(0)  # a library's teardown can be slow, or hang, and tells nothing

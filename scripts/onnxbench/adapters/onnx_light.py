"""onnx-light 0.2: a loader, and a runtime that defers its work to the first run."""

from __future__ import annotations

import os

from onnxbench.adapters import Request, Unavailable, profiling, words
from onnxbench.graph import protos

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypedDict

    from onnxbench.adapters.protocols import Effective, Feeds, Kernel, Profile

    class Options(TypedDict, total=False):
        mapped: bool


_QWEN3_CASE = "test_cc_shape_inference_big_qwen3_4_layers_like"
_RUN_NODE = 3  # of its RuntimeEventAction


class Session:
    lazy = True

    def __init__(self, evaluator_class: Any, model: Any, request: Request, **more: bool) -> None:
        import functools

        self.evaluator_class, self.request = evaluator_class, request
        self.model = model  # the evaluator borrows its initializers
        execution = {"num_threads": request.threads, "affinity_policy": "none"}
        self.evaluator = evaluator_class(model, cpu_execution=execution, **more)
        self.run = words.around(functools.partial(self.evaluator.run, None), request)

    def client(self) -> Session:
        """Return a session with its own evaluator, which keeps a run's tensors in one context.

        They share the loaded model and the pool of threads, but each prepacks weights for itself.
        """
        return Session(self.evaluator_class, self.model, self.request)

    def settings(self, feeds: Feeds) -> Effective:
        # Reading the resolution builds the plan and the pool, so it must come after the timing.
        return {"threads": int(self.evaluator.cpu_execution_resolution.effective_threads)}


class Adapter:
    modules: tuple[str, ...] = ("onnx_light",)
    threaded = ("load", "save", "save_external", "serialize", "parse", "run")
    bfloat16 = True
    options = {"mapped": bool}

    def __init__(self, options: Options) -> None:
        import onnx_light.onnx

        self.onnx = onnx_light.onnx
        self.mapped = options.get("mapped", False)

    def version(self) -> str:
        import importlib.metadata
        import sys

        try:
            return importlib.metadata.version(self.modules[0])
        except importlib.metadata.PackageNotFoundError:  # built in place
            return str(sys.modules[self.modules[0]].__version__)

    def settings(self) -> Effective:
        return {"mapped": self.mapped}

    def _load(self, path: str, threads: int, mapped: bool) -> Any:
        # A mapped load faults its pages in inside the call: later, only a copy could reach them.
        mapping = {"file_load_mode": "MMAP", "no_copy": True, "touch_raw_data_pages": True}
        return self.onnx.load(
            path, load_external_data=True, num_threads=threads, **(mapping if mapped else {})
        )

    def load(self, path: str, threads: int) -> Any:
        return self._load(path, threads, self.mapped)

    def weights(self, model: Any) -> Iterator[tuple[str, bytes]]:
        from onnx_light.onnx.numpy_helper import to_array

        return protos.weights(model, to_array)

    def read_fully(self, model: Any, path: str, threads: int) -> Any:
        return self._load(path, threads, mapped=False) if self.mapped else model

    def save(self, model: Any, path: str, layout: str, threads: int, shard_bytes: int) -> None:
        path = os.path.realpath(path)
        if layout == "single-file":
            self.onnx.save(model, path, num_threads=threads)
            return
        self.onnx.save(
            model,
            path,
            save_as_external_data=True,
            location=path + ".data",
            num_threads=threads,
            max_external_file_size=shard_bytes if layout == "multi-file" else 0,
        )

    def serialize(self, model: Any, threads: int) -> bytes:
        options = self.onnx.SerializeOptions()
        options.num_threads = threads
        data: bytes = model.SerializeToString(options)
        return data

    def parse(self, data: bytes, threads: int) -> Any:
        model, options = self.onnx.ModelProto(), self.onnx.ParseOptions()
        options.num_threads = threads
        model.ParseFromString(data, options)
        return model

    def import_runtime(self) -> None:
        try:
            from onnx_light.onnx.reference import ReferenceEvaluator
        except ImportError as error:
            raise Unavailable(
                f"this onnx-light has no runtime ({error}); install a full wheel, not a reduced one"
            ) from None
        self.evaluator_class = ReferenceEvaluator

    @staticmethod
    def optimizes(options: object, requested: bool) -> bool:
        """Return False, because the evaluator runs the graph as it is, node by node."""
        return False

    def open(self, path: str, request: Request) -> Session:
        return Session(self.evaluator_class, self.load(path, request.threads), request)

    def profile(self, path: str, request: Request, feeds: Feeds, seconds: float) -> Profile:
        """Profile each node, since onnx-light fuses nothing.

        An If or a Loop is timed as a whole.
        """
        model = self.load(path, request.threads)
        session = Session(self.evaluator_class, model, request, events_enabled=True)
        nodes = [model.graph.node[index] for index in range(len(model.graph.node))]
        wanted = {i: (str(n.op_type), list(map(str, n.input))) for i, n in enumerate(nodes)}
        totals_ns: dict[int, int] = {}

        def read_events() -> None:
            for event in session.evaluator.events():  # those of the last call
                index = event.node_index
                # A node of a function's body comes with its index in that body.
                is_ours = (event.op_type, list(event.inputs)) == wanted.get(index)
                if int(event.action) == _RUN_NODE and event.subgraph_node_index < 0 and is_ours:
                    totals_ns[index] = totals_ns.get(index, 0) + event.duration_ns

        for _ in range(profiling.WARM_UP_CALLS):
            session.run(feeds)
        calls_ns = profiling.repeat(lambda: session.run(feeds), seconds, after_each=read_events)
        kernels: list[Kernel] = [
            {
                "names": [str(nodes[index].name)],
                "operator": wanted[index][0],
                "duration_ns": total_ns / len(calls_ns),
            }
            for index, total_ns in totals_ns.items()
        ]
        return {"call_ns": sum(calls_ns) / len(calls_ns), "kernels": kernels}

    def export_model(self, path: str) -> None:
        """Write the library's own weightless Qwen3 test case, inlined."""
        from onnx_light.onnx.backend import collect_test_cases_by_name
        from onnx_light.onnx.inliner import inline_local_functions

        # The pattern also matches the case's fused and persistent siblings.
        found = collect_test_cases_by_name(_QWEN3_CASE, include_big=True)
        cases = [case for case in found if case.name == _QWEN3_CASE]
        if not cases:
            raise Unavailable(f"this onnx-light has no test case {_QWEN3_CASE}")
        model = inline_local_functions(cases[0].model)
        del model.graph.value_info[:]  # it names inner dimensions, which tract declines
        self.onnx.save(model, path, num_threads=1)

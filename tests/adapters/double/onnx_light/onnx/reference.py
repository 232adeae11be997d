import os
import threading
import time
from types import SimpleNamespace

from onnx import reference

from onnx_light.onnx import ModelProto

_KEYS = {
    "num_threads",
    "affinity_policy",
    "spin_policy",
    "spin_budget",
    "cpu_set",
    "allow_nested_parallelism",
}
registered = {}
"""(Domain, operator) -> a function from a node to what its accelerated kernel records."""
contrib = []
"""The evaluator's classes for the contrib operators that are registered."""


class ReferenceEvaluator:
    """Construction does nothing; kernels are fixed at the first run."""

    def __init__(
        self,
        proto,
        *,
        verbose=0,
        events_enabled=False,
        release_intermediates=True,
        allocator=None,
        io_allocator=None,
        cpu_execution=None,
        cpu_execution_counters=False,
    ):
        if not isinstance(proto, ModelProto):
            raise TypeError(
                "expected an onnx-light proto; a path is read without its external data"
            )
        if set(cpu_execution) - _KEYS:
            raise ValueError("unknown key in cpu_execution")
        self.threads = cpu_execution["num_threads"]
        if type(self.threads) is not int or self.threads < 0:
            raise ValueError("num_threads must be a built-in int, and not negative")
        assert not os.listdir(os.environ["XDG_CACHE_HOME"]), "a tuning cache may alter results"
        self.proto, self.plan, self.recording, self.used = proto, None, False, []
        self.context = threading.Lock()
        self.events_enabled, self.log = events_enabled, []

    def events(self):
        """Return the events of the last run only."""
        return self.log

    def _record(self, index, node):
        """A node's event follows those of its tensors, its subgraphs and its function's body."""
        run = node.run

        def timed(*inputs, **more):
            start = time.perf_counter_ns()
            outputs = run(*inputs, **more)
            ran = {"action": 3, "duration_ns": time.perf_counter_ns() - start, "node_index": index}
            ran |= {"op_type": node.op_type, "inputs": list(node.input), "subgraph_node_index": -1}
            others = [{"action": 0}, {"subgraph_node_index": index}, {"inputs": ["formal"]}, {}]
            self.log += [SimpleNamespace(**ran | other) for other in others]
            return outputs

        node.run = timed

    @property
    def cpu_execution_resolution(self):
        assert self.plan, "reading this before the first run builds the plan outside the timer"
        return SimpleNamespace(effective_threads=self.threads)

    def run(self, output_names, feed_inputs):
        assert self.context.acquire(blocking=False), "two threads share one evaluator's context"
        try:
            return self._run(output_names, feed_inputs)
        finally:
            self.context.release()

    def _run(self, output_names, feed_inputs):
        if self.plan is None:
            self.plan = reference.ReferenceEvaluator(self.proto.inner, new_ops=contrib)
            self.records = [
                record
                for node in self.proto.graph.node
                if (node.domain, node.op_type) in registered
                for record in registered[node.domain, node.op_type](node)
            ]
            for index, node in enumerate(self.plan.rt_nodes_ if self.events_enabled else ()):
                self._record(index, node)
        self.log = []
        if self.recording:
            self.used += self.records
        return self.plan.run(output_names, feed_inputs)

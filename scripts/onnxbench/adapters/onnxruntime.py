"""onnxruntime: sequential execution, one inter-op thread, spinning left at its default."""

from __future__ import annotations

from onnxbench.adapters import Request, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CPU = "CPUExecutionProvider"
_SWITCHES = {"true": "1", "false": "0"}  # it would silently take "true" for off
_LEVELS = {
    "disabled": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}


class Session:
    def __init__(self, session: Any, entries: dict[str, str], placement: dict[str, int]) -> None:
        import functools

        self.session, self.entries, self.placement = session, entries, placement
        self.run = functools.partial(session.run, None)  # no frame of ours inside the timer
        self.lazy = entries.get("session.disable_prepacking") == "1"

    def settings(self, feeds: dict[str, Any]) -> dict[str, Any]:
        options = self.session.get_session_options()
        level = options.graph_optimization_level.name
        return {
            "threads": options.intra_op_num_threads,
            "inter_op_threads": options.inter_op_num_threads,
            "graph_optimization": next((k for k, v in _LEVELS.items() if v == level), level),
            "providers": self.session.get_providers(),
            "nodes_by_provider": self.placement,
            "session_entries": {key: options.get_session_config_entry(key) for key in self.entries},
        }


class Adapter:
    modules = ("onnxruntime",)
    threaded = ("run",)
    options = {"graph_optimization": tuple(_LEVELS), "providers": list, "session_entries": dict}

    def __init__(self, options: dict[str, Any]) -> None:
        import onnxruntime

        self.ort = onnxruntime
        self.level = options.get("graph_optimization")
        entries = options.get("session_entries", {}).items()
        self.entries = {key: _SWITCHES.get(value.lower(), value) for key, value in entries}
        self.providers = options.get("providers") or [_CPU]
        present = onnxruntime.get_available_providers()
        for provider in self.providers:
            if provider not in present:
                raise Unavailable(
                    f"this onnxruntime has no {provider}, only {', '.join(present)}; "
                    "install a build that has it"
                )

    @staticmethod
    def check_options(options: dict[str, Any]) -> None:
        """onnxruntime ignores a misspelt session key, so look for each in its binaries."""
        import glob
        import os
        import re

        import onnxruntime

        from onnxbench.errors import unknown

        for provider in options.get("providers", ()):
            if provider not in onnxruntime.get_all_providers():
                raise ValueError(unknown("provider", provider, onnxruntime.get_all_providers()))
        if not options.get("session_entries"):
            return
        binaries = b""
        folder = glob.escape(os.path.dirname(onnxruntime.__file__))
        for path in glob.glob(f"{folder}/capi/*.so*") + glob.glob(f"{folder}/capi/*.dylib"):
            with open(path, "rb") as file:
                binaries += file.read()
        for key in options["session_entries"]:
            # Keys under `ep.` are put together at run time, from a provider's name.
            if not key.startswith("ep.") and not ("." in key and key.encode() + b"\0" in binaries):
                known = re.findall(rb"((?:session|optimization|mlas)\.[a-z0-9_.]+)\0", binaries)
                names = sorted({name.decode() for name in known})
                raise ValueError(unknown("session entry", key, names))

    def open(self, path: str, request: Request) -> Session:
        options = self.ort.SessionOptions()
        options.intra_op_num_threads = request.threads
        options.inter_op_num_threads = 1
        options.execution_mode = self.ort.ExecutionMode.ORT_SEQUENTIAL
        level = self.level or ("all" if request.optimize else "disabled")
        options.graph_optimization_level = getattr(self.ort.GraphOptimizationLevel, _LEVELS[level])
        for key, value in self.entries.items():
            options.add_session_config_entry(key, value)
        first = self.providers[0]
        can_tell = hasattr(self.ort.InferenceSession, "get_provider_graph_assignment_info")
        if first != _CPU:
            key = "record_ep_graph_assignment_info" if can_tell else "disable_cpu_ep_fallback"
            options.add_session_config_entry(f"session.{key}", "1")
        session = self.ort.InferenceSession(path, options, providers=self.providers)
        session.disable_fallback()
        for provider in self.providers:
            if provider not in session.get_providers():
                raise Unavailable(f"{provider} did not load; check its device and its drivers")
        placement: dict[str, int] = {}
        if first != _CPU and can_tell:
            for part in session.get_provider_graph_assignment_info():
                placement[part.ep_name] = placement.get(part.ep_name, 0) + len(part.get_nodes())
            if not placement.get(first):
                raise Unavailable(f"{first} took no node of this model, so it would run on the CPU")
        return Session(session, self.entries, placement)

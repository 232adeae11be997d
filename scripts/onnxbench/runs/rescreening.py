"""Screen the manifest and the records of a release that hid less than this one does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from onnxbench.records import Json
from onnxbench.store import command_line, privacy
from onnxbench.store.known_secrets import KnownSecrets, is_secret_name

_GONE = privacy.HIDDEN + privacy.MASK
"""No key is needed for this stand-in, so reading a run writes nothing."""


def _without_digests(value: Any) -> Any:
    """Remove the old digests, which had no key, so a weak password could be found by guessing."""
    if isinstance(value, dict):
        return {key: _without_digests(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_digests, value))
    if isinstance(value, str) and privacy.HIDDEN in value:
        return re.sub(rf"{privacy.HIDDEN}[0-9a-f]{{8}}", _GONE, value)
    return value


def _secrets(options: Json) -> Iterator[str]:
    """Yield the options' secrets, judged by name or look, since the adapters are not at hand."""
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _secrets({f"{name} {key}": item for key, item in value.items()})
            continue
        for text in privacy.secret_values(name, value):
            if is_secret_name(name) or KnownSecrets.hide_tokens(text) != text:
                yield text


class Rescreening:
    """Screens the documents of one run or folder again. Give it the manifest first, if any."""

    def __init__(self, work: str | None) -> None:
        self.work = work
        self.nodes: dict[str, str] = {}
        self.secrets: set[str] = set()
        self.names: set[str] = set()
        self._screens: dict[tuple[int, int, int], privacy.Screen] = {}

    def _screen(self) -> privacy.Screen:
        known = len(self.secrets), len(self.names), len(self.nodes)
        if known not in self._screens:
            self._screens[known] = privacy.Screen(
                self.secrets, self.names, self.nodes, self.work, lambda _: _GONE
            )
        return self._screens[known]

    def _node(self, name: str) -> str:
        return self.nodes.setdefault(name, f"earlier-node-{len(self.nodes) + 1}")

    def _host(self, host: Json) -> Json:
        variables = {
            name: value if privacy.is_harmless_variable(name, value) else _GONE
            for name, value in host["variables"].items()
        }
        return {**host, "node": self._node(host["node"]), "variables": variables}

    def record(self, record: Json) -> Json:
        if privacy.SCREENED in record:
            return record
        settings = record.get("settings", {})
        self.secrets.update(_secrets(settings.get("options") or {}))
        self.names.update((record["workload"], record["implementation"]))
        record = {**record, "host": self._host(record["host"])}
        return self._screen().record(_without_digests(record))

    def manifest(self, manifest: Json) -> Json:
        if privacy.SCREENED in manifest:
            return manifest
        config = manifest["config"]
        for entry in config.get("implementations", {}).values():
            self.secrets.update(_secrets(entry.get("options") or {}))
        for facts in manifest["benchmarks"].values():
            self.secrets.update(_secrets(privacy.own_settings(facts["settings"])))
        self.names.update(manifest["implementations"], manifest["models"])
        host = self._host(manifest["host"])
        spans = [[self._node(node), *times] for node, *times in manifest["job_spans"]]
        screen = self._screen()
        found = screen.manifest(_without_digests(manifest))
        command = command_line.screened(manifest["command"], found["config"], screen)
        return {**found, "host": screen.host(host), "job_spans": spans, "command": command}

"""Decide what a record or a manifest may show: free text only where it is known to be harmless.

The launcher imports this.
"""

from __future__ import annotations

import os
import re

from onnxbench.store import layout, places, pseudonyms
from onnxbench.store.known_secrets import KnownSecrets, is_secret_name
from onnxbench.store.places import MASK
from onnxbench.store.pseudonyms import HIDDEN, hidden

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any

    from onnxbench.records import Json

__all__ = ["HIDDEN", "MASK", "Screen", "hidden", "is_secret_name"]

SCREENED = "screened"
"""The key that marks a document as fit to be published. Earlier releases hid less."""
WORD = r"[a-z_]{1,12}|[A-Z_]{1,12}"
_PLAIN = r"(?i)|true|false|[-+]?\d{1,10}(\.\d+)?(e-?\d+)?[kmg]?b?|[a-z]{1,6}[:.]?\d{1,2}"
_LIBRARY_WORD = r"[A-Za-z_:]{1,40}\d{0,2}"
_OPEN_ENDED = ("ORT_", "TRACT_", "ONNX_LIGHT_", "OV_")
"""Any program may give these prefixes to variables of its own, so a word there may be a secret."""
_TUNING_WORD = r"[a-z_.]{1,40}|[A-Z_]{1,24}|[A-Z][a-z]{1,15}([A-Z][a-z]?)?|[A-Z]{3,6}\d+_?[A-Z_]*"
_MESSAGES = ("reason", "unavailable", "unchecked", "declined")
"""The keys of what a library or an installer said."""
_RECORD_NAMES = (
    *("benchmark", "workload", "variant", "size", "implementation", "hardware_label", "inputs"),
    *("fingerprint", "implementation_digest", "environment", "model_sha256"),
    *("run_id", "stage", "job", "reads_file"),
)
"""The user's labels and our own names, which tie a record to its manifest."""
_USUAL_SETTINGS = ("path", "models", "implementations", "baseline", "threads")


def is_plain(text: str) -> bool:
    """Say whether text is a number, a truth value, a short tag like `fp16`, or a list of them."""
    return all(re.fullmatch(_PLAIN, part.strip()) for part in text.split(","))


def is_harmless_variable(name: str, value: str) -> bool:
    """Say whether a variable may be published.

    It may hold numbers and switches or, under a library's own name, words and paths.
    """
    if is_secret_name(name) or name.startswith(_OPEN_ENDED):
        return is_plain(value) and not is_secret_name(name)
    parts = re.split(r"[:,;=\s{}\[\]()]|(?<!\w)-|(?<=\d)-", value)
    return "://" not in value and all(
        is_plain(part) or re.fullmatch(_TUNING_WORD, part) or _is_library_path(part)
        for part in parts
    )


def _is_library_path(text: str) -> bool:
    is_path = text.startswith("~/") or (text.startswith("/") and places.may_be_path(text))
    return is_path or bool(re.fullmatch(r"lib[\w.+-]+\.(so[.\d]*|dylib)", text))


def of_variable(name: str, value: str) -> str:
    """Return what a fingerprint takes of a tuning variable. `Screen` shortens its paths."""
    return value if is_harmless_variable(name, value) else hidden(value)


def secret_values(name: str, value: object, of_library: bool = False) -> Iterator[str]:
    """Yield the texts in an option's value that are not known to be harmless.

    A built-in adapter's options (`of_library`) are names from its library, and may be longer.
    """
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secret_values(f"{name} {key}", item, of_library)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from secret_values(name, item, of_library)
    elif value is not None and (text := str(value).strip()).lower() not in ("true", "false", ""):
        word = _LIBRARY_WORD if of_library else WORD
        parts = [part.strip() for part in text.split(",")]
        is_known = all(is_plain(part) or re.fullmatch(word, part) for part in parts)
        is_path = os.path.exists(os.path.expanduser(text))
        if text not in ("0", "1") and (is_secret_name(name) or not (is_known or is_path)):
            yield text


def own_settings(settings: Mapping[str, object]) -> dict[str, object]:
    """Return the settings that a user's benchmark adds. Like options, they may hold anything."""
    own = settings.items() if settings.get("path") else ()
    return {key: value for key, value in own if key not in _USUAL_SETTINGS}


class Screen:
    """Makes text, records and manifests fit to be published."""

    def __init__(
        self,
        secrets: Iterable[str] = (),
        names: Iterable[str] = (),
        hosts: Iterable[str] = (),
        work: str | None = ".",
        stand_in: Callable[[str], str] = hidden,
    ) -> None:
        """`names` are published anyway, so a variable that holds one gives nothing away."""
        self.secrets, self.stand_in = set(secrets), stand_in
        self.known = KnownSecrets(self.secrets, names, stand_in)
        self.hosts = {*hosts, pseudonyms.node_name(), os.uname().nodename}
        self.folders = places.Folders(work)
        # results/config.yaml is read from its own folder, and `..` does not lead back over a link.
        is_linked = os.path.islink(f"{work}/{layout.RESULTS}")
        self.from_results = places.LEFT_OUT if is_linked else "../"
        self._values: dict[str, str] = {}

    def _without_hosts(self, text: str) -> str:
        for short in {host.partition(".")[0] for host in self.hosts}:
            if short and short.lower() in text.lower():
                name = rf"(?i)(?<![a-z\d]){re.escape(short)}(\.[a-z][a-z\d-]*)*(?![a-z\d])"
                text = re.sub(name, f"{HIDDEN}host", text)
        return text

    def _addresses(self, text: str) -> str:
        hosts = {host.partition(".")[0] for host in self.hosts}
        return places.clean_addresses(
            text, lambda part: part in self.known or re.split("[.:]", part)[0] in hosts
        )

    def _said(self, text: str, is_path: Callable[[str], bool]) -> str:
        """Hide the secrets, paths and hosts in a text.

        A secret with a slash is hidden first, while it is whole. Any other secret may be part of a
        path.
        """
        text = self.known.hide(text, only_with_slash=True)
        text = self.folders.shorten_all(self._addresses(text), is_path)
        return self.known.hide_pieces(self._without_hosts(self.known.hide(text)))

    def text(self, text: str) -> str:
        """Screen a message of another program. Call this before the message is cut or folded."""
        return self.known.hide_tokens(self._said(text, places.may_be_path))

    def _value(self, text: str) -> str:
        """Screen a value that a worker reported, such as a version, a setting or a table's cell."""
        if text not in self._values:
            if len(text) <= 12 and text.isidentifier() and text.islower():
                is_sought = self.known.is_named_secret(text) or text in self.hosts
                self._values[text] = self._said(text, places.may_be_path) if is_sought else text
            elif text.startswith("/") and ":" not in text and places.is_surely_path(text):
                self._values[text] = self._without_hosts(self.written(text))
            else:
                self._values[text] = self._said(text, places.is_surely_path)
        return self._values[text]

    def written(self, text: str, to_work: str = "./") -> str:
        """Screen a value of the config. It stays usable, unless a part had to be left out."""
        if text.startswith("/"):
            return self.folders.shorten(text, to_work)
        inside = "./" if to_work == "./" else places.LEFT_OUT
        text = self.folders.shorten_all(self._addresses(text), places.may_be_path, inside)
        return self.known.hide_named(text)

    def _screen_of(self, key: object, value: object) -> Callable[[str], str] | None:
        if key == "loaded" and isinstance(value, list):
            return self.written
        return self.text if key in _MESSAGES and not isinstance(value, dict) else None

    def _walk(self, value: Any, screen: Callable[[str], str], is_option: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                self._key(key, screen): self._walk(
                    item,
                    self._screen_of(key, item) or screen,
                    is_option or key in ("options", "effective", "settings"),
                )
                for key, item in value.items()
            }
        if isinstance(value, (list, tuple)):
            is_numbers = not is_option and all(type(item) in (int, float) for item in value)
            return value if is_numbers else [self._walk(item, screen, is_option) for item in value]
        if is_option and str(value).strip() in self.secrets:
            return self.stand_in(str(value).strip())
        return screen(value) if isinstance(value, str) else value

    def _key(self, key: object, screen: Callable[[str], str]) -> object:
        is_ours = not isinstance(key, str) or (key.replace("_", "").isalpha() and key.islower())
        return key if is_ours or screen != self._value else self._value(str(key))

    def host(self, host: Mapping[str, Any]) -> Any:
        """Screen a host's variables, which have been through `of_variable` but may hold paths."""
        variables = {}
        for name, value in host.get("variables", {}).items():
            variables[name] = self.folders.shorten_all(value, places.may_be_path)
            if places.LEFT_OUT in variables[name]:  # so that `compare` still sees a change
                variables[name] += f" ({self.stand_in(value)})"
        return {**host, "variables": variables}

    def record(self, record: Mapping[str, Any]) -> Json:
        """Screen a record. All but our own names and labels is treated as a library's text."""
        apart = (*_RECORD_NAMES, "settings", "host")
        found = self._walk({k: v for k, v in record.items() if k not in apart}, self._value)
        found["settings"] = self._walk(record.get("settings", {}), self.written, True)
        found["metrics"] = dict(zip(record["metrics"], found["metrics"].values(), strict=True))
        return {**record, **found, "host": self.host(record["host"]), SCREENED: True}

    def _in_config(self, text: str) -> str:
        return self.written(text, self.from_results)

    def _settings(self, settings: Mapping[str, Any]) -> Json:
        own = self._walk(own_settings(settings), self._in_config, True)
        return {**self._walk(settings, self._in_config), **own}

    def manifest(self, manifest: Mapping[str, Any]) -> Json:
        """Screen a manifest. Its config's paths become relative to the results folder."""
        stored = manifest["config"]
        config = self._walk(stored, self._in_config)
        if "benchmarks" in stored:
            config["benchmarks"] = {n: self._settings(s) for n, s in stored["benchmarks"].items()}
        if stored.get("build"):
            config["build"] = self.stand_in(stored["build"])
        benchmarks = {
            name: {**facts, "settings": self._settings(facts["settings"])}
            for name, facts in manifest["benchmarks"].items()
        }
        comparisons = [
            {
                **comparison,
                "parameters": self._walk(comparison["parameters"], self.written),
                "cases": [
                    {**case, "unavailable": self._walk(case["unavailable"], self.text)}
                    for case in comparison["cases"]
                ],
            }
            for comparison in manifest["comparisons"]
        ]
        described = {key: manifest[key] for key in ("implementations", "models")}
        return {
            **manifest,
            **self._walk(described, self.written),
            "config": config,
            "benchmarks": benchmarks,
            "comparisons": comparisons,
            "warnings": self._walk(manifest["warnings"], self._value),
            SCREENED: True,
        }

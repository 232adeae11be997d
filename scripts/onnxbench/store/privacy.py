"""Keep credentials and the home folder's name out of everything that is stored or shown.

Free text is published only where it is known to be harmless. The launcher imports this.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import TypeVar

    T = TypeVar("T")

HIDDEN = "hidden:"
"""How a digest that stands for a value starts."""
MASK = "****"
"""For a part of an address. A digest would let a weak password be guessed."""
_SECRET_ENDINGS = (
    *("key", "keys", "token", "secret", "secrets", "password", "passwd", "pass", "pwd", "pin"),
    *("passphrase", "credential", "credentials", "creds", "auth", "authorization", "bearer"),
    *("cookie", "signature", "license", "licence", "login"),
)
_ADDRESS = r"(?i)\b(?!file:|hf:)([a-z][a-z0-9+.-]{1,20}://)([^\s'\"`<>]+)"
_PLAIN = r"(?i)|true|false|[-+]?\d{1,10}(\.\d+)?(e-?\d+)?[kmg]?b?|[a-z]{1,6}[:.]?\d{1,2}"
_WORD = r"[a-z_]{1,12}|[A-Z_]{1,12}"
_LIBRARY_WORD = r"[A-Za-z_:]{1,40}\d{0,2}"
_OPEN_ENDED = ("ORT_", "TRACT_", "ONNX_LIGHT_", "OV_")
"""Any program may give these prefixes to variables of its own, so their values may be anything."""
_SOUGHT_FROM = 6
"""A shorter secret is hidden where it stands alone, but not sought inside other text."""
_OPTIONS = ("options", "effective")
_SAID = ("reason", "unavailable", "version", "unchecked", "declined")
"""The keys of what a library said. Other texts are names, which tie records to their manifest."""


def is_secret_name(name: str) -> bool:
    words = re.split(r"[^a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return any(
        word == ending or (word.endswith(ending) and ending not in ("pin", "pass"))
        for word in words
        for ending in _SECRET_ENDINGS
    )


def is_plain(text: str) -> bool:
    """A number, a truth value or a short tag such as `fp16`, or several with commas."""
    return all(re.fullmatch(_PLAIN, part.strip()) for part in text.split(","))


def hidden(value: str) -> str:
    """What stands for a value. It still shows whether two runs had the same."""
    if value.startswith(HIDDEN):
        return value
    import hashlib

    return HIDDEN + hashlib.sha256(value.encode(errors="replace")).hexdigest()[:8]


def of_variable(name: str, value: str) -> str:
    """What is published of an environment variable that tunes a library."""
    is_unknown = name.startswith(_OPEN_ENDED) and not is_plain(value)
    return hidden(value) if is_unknown or is_secret_name(name) else value


def secret_values(name: str, value: object, of_library: bool = False) -> Iterator[str]:
    """The texts in an option's value that are not known to be harmless.

    A built-in adapter's options (`of_library`) are names from its library, and may be longer.
    """
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secret_values(f"{name} {key}", item, of_library)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from secret_values(name, item, of_library)
    elif value is not None and (text := str(value).strip()).lower() not in ("true", "false", ""):
        word = _LIBRARY_WORD if of_library else _WORD
        parts = [part.strip() for part in text.split(",")]
        is_known = all(is_plain(part) or re.fullmatch(word, part) for part in parts)
        is_path = os.path.exists(os.path.expanduser(text))
        if text not in ("0", "1") and (is_secret_name(name) or not (is_known or is_path)):
            yield text


def _address(match: re.Match[str]) -> str:
    """Its host and its path stay, less any folder whose name looks like a token."""
    whole = match[2].rstrip(").,;:]")
    rest, _, query = whole.partition("?")
    user = re.match(r"[^/]*@|[^/:]*:(?!\d+/)[^@]*@", rest)  # a password may hold a slash
    host, *parts = rest[user.end() if user else 0 :].split("/")
    for index, part in enumerate(parts):
        is_token = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w=+%-]{16,}", part)
        parts[index] = MASK if is_token else part
    login = "" if not user else "git@" if user[0] == "git@" else f"{MASK}@"
    path = "/".join([host, *parts]) + f"?{MASK}" * bool(query)
    return f"{match[1]}{login}{path}{match[2][len(whole) :]}"


def _passwords(text: str) -> list[str]:
    """Those in addresses. A lone user name is a token too."""
    return re.findall(r"://(?:[^/\s:@]*:)?([^/\s]+)@", text) if "://" in text else []


class Screen:
    """Hides `secrets` and those of the environment, cleans addresses, and shortens home to `~`."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = set(secrets)
        self.home = os.path.expanduser("~").rstrip("/")
        self._sought: list[str] | None = None

    def _literals(self) -> list[str]:
        if self._sought is None:
            found = self.secrets | {p for text in self.secrets for p in _passwords(text)}
            for name, value in os.environ.items():
                found.update(_passwords(value))
                is_wordy = value.isalpha() and len(value) < 12  # such as a kind of login
                if len(value) >= 8 and value[0] != "/" and not is_wordy and is_secret_name(name):
                    found.add(value)
            long_enough = (text for text in found if len(text) >= _SOUGHT_FROM)
            self._sought = sorted(long_enough, key=len, reverse=True)
        return self._sought

    def _place(self, text: str) -> str:
        if "://" in text:
            text = re.sub(_ADDRESS, _address, text)
        if self.home and self.home in text:
            text = re.sub(rf"(?<![\w.~-]){re.escape(self.home)}(?![\w.-])", "~", text)
        return text

    def text(self, text: str) -> str:
        for secret in self._literals() if text else ():
            text = text.replace(secret, hidden(secret)) if secret in text else text
        return self._place(text)

    def _walk(self, value: object, key: str, in_options: bool) -> object:
        if isinstance(value, dict):
            in_options = in_options or key in _OPTIONS
            return {name: self._walk(item, name, in_options) for name, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._walk(item, key, in_options) for item in value]
        if in_options and str(value).strip() in self.secrets:
            return hidden(str(value).strip())
        if not isinstance(value, str):
            return value
        return self.text(value) if in_options or key in _SAID else self._place(value)

    def document(self, document: T) -> T:
        """A copy of a record or a manifest that is fit to be published."""
        return self._walk(document, "", False)  # type: ignore[return-value]

    def command(self, line: str) -> str:
        """Options and secret settings on a command line are left out whole."""
        import shlex

        try:
            words = shlex.split(line)
        except ValueError:
            return self.text(line)
        for index, word in enumerate(words):
            name, equals, value = word.partition("=")
            before = words[index - 1] if index else ""
            if is_plain(value if equals else word):
                continue
            if equals and "://" not in name and (is_secret_name(name) or "options" in value):
                words[index] = f"{name}={MASK}"
            elif before.startswith("--") and "=" not in before and is_secret_name(before):
                words[index] = MASK
        quoted = (shlex.quote(self.text(word)) for word in words)
        return " ".join(re.sub(r"^'(~[\w/.-]*)'$", r"\1", word) for word in quoted)


def screened_old(document: T) -> T:
    """A stored manifest or record, in case a release that hid less wrote it.

    Its adapters are not at hand, so of options only those that are named like secrets go.
    """
    secrets: set[str] = set()

    def visit(value: object, key: str, in_options: bool) -> object:
        if isinstance(value, list):
            return [visit(item, key, in_options) for item in value]
        if isinstance(value, dict) and key == "variables":
            return {name: of_variable(name, str(item)) for name, item in value.items()}
        if isinstance(value, dict):
            return {n: visit(item, n, in_options or key == "options") for n, item in value.items()}
        if in_options and is_secret_name(key):
            secrets.update(text for text in secret_values(key, value) if HIDDEN not in text)
        return Screen().command(value) if key == "command" and isinstance(value, str) else value

    visited = visit(document, "", False)
    return Screen(secrets).document(visited)  # type: ignore[return-value]

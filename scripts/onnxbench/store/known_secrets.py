"""Find secrets in text: those of the config, and the value of any environment variable."""

from __future__ import annotations

import os
import re

from onnxbench.store import places
from onnxbench.store.pseudonyms import HIDDEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_SECRET_ENDINGS = (
    *("key", "keys", "token", "secret", "secrets", "password", "passwd", "pass", "pwd", "pin"),
    *("passphrase", "credential", "credentials", "creds", "auth", "authorization", "bearer"),
    *("cookie", "signature", "license", "licence", "login", "pat"),
)
_WHOLE_WORDS = ("pin", "pass", "pat")
_VERSION = r"v?\d+\.\d+(\.\d+)?([.-]?(a|b|rc|dev|post)\d*)*(\+[\w.]{1,12})?"
_SHORTEST, _SHORTEST_SECRET = 6, 4
"""A shorter value is not sought inside other text."""
_PIECE = 8
"""A word that shares this many characters with a secret goes too: a library may have cut it."""
_LONG_WORD = rf"[\w+%-]{{{_PIECE},}}"
_LANGUAGE = r"[a-z_-]*([A-Z][a-z_-]+)*[A-Z]?|[A-Z_-]+"
"""What reads like words, and so occurs in any message."""


def is_secret_name(name: str) -> bool:
    words = re.split(r"[^a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    return any(
        word in _SECRET_ENDINGS
        or (word.endswith(_SECRET_ENDINGS) and not word.endswith(_WHOLE_WORDS))
        for word in words
    )


def _is_token(run: str) -> bool:
    """Say whether text looks random: it mixes letters and digits far more often than a name."""
    return len(re.findall(r"\d+|[A-Z]+[a-z]{2,}|[A-Z]+|[a-z]+", run)) > max(len(run) / 4, 6)


class KnownSecrets:
    def __init__(
        self, secrets: Iterable[str], names: Iterable[str], stand_in: Callable[[str], str]
    ) -> None:
        self._named: dict[str, str] = {}
        """The values that are sure to be secret, each with what is shown in its place."""
        self._all: dict[str, str] = {}
        self._pieces: dict[str, str] | None = None
        public = "\n".join(names)
        for name, value in os.environ.items():
            value, shown = value.strip(), f"{HIDDEN}${name}"
            self._named.update(dict.fromkeys(places.credentials(value), shown))
            if len(value) < _SHORTEST_SECRET or value in public:
                continue
            if value.startswith("/") and places.may_be_path(value.partition(":")[0]):
                continue  # paths are shortened
            if is_secret_name(name) and value.lower() not in ("true", "false", "none"):
                self._named[value] = shown
            elif len(value) >= _SHORTEST and not re.fullmatch(_VERSION, value):
                self._all[value] = shown
        for secret in secrets:
            self._named.update(
                dict.fromkeys([secret, *places.credentials(secret)], stand_in(secret))
            )
        self._named = {k: v for k, v in self._named.items() if len(k) >= _SHORTEST_SECRET}
        self._all = dict(sorted((self._all | self._named).items(), key=lambda item: -len(item[0])))

    def is_named_secret(self, text: str) -> bool:
        return text in self._named

    def __contains__(self, part: str) -> bool:
        """Say whether this part of a URL is a secret, or a variable's value that is not a name."""
        is_name = "." in part or re.fullmatch(_LANGUAGE, part)
        return part in self._named or (part in self._all and not is_name)

    def _replaced(self, text: str, value: str) -> str:
        if len(value) >= 12 or not (value.isalpha() or value.isdigit() or len(value) < _SHORTEST):
            return text.replace(value, self._all[value])
        alone = rf"(?<![A-Za-z\d]){re.escape(value)}(?![A-Za-z\d])"
        return re.sub(alone, lambda _: self._all[value], text)

    def hide(self, text: str, only_with_slash: bool = False) -> str:
        for value in self._all:
            if value in text and ("/" in value or not only_with_slash):
                text = self._replaced(text, value)
        return text

    def hide_named(self, text: str) -> str:
        """Hide the values of variables named like secrets. Others may well hold a model's name."""
        for value, shown in self._named.items():
            is_word = len(value) < 12 and re.fullmatch(_LANGUAGE, value)
            if len(value) >= _PIECE and value in text and "$" in shown and not is_word:
                text = text.replace(value, shown)
        return text

    def _shown_for_piece(self, word: re.Match[str]) -> str:
        if self._pieces is None:
            self._pieces = {
                part[start : start + _PIECE]: value
                for value in reversed(self._all)
                for part in re.findall(_LONG_WORD, value)
                for start in range(len(part) - _PIECE + 1)
            }
        if word.string.endswith((HIDDEN, f"{HIDDEN}$"), 0, word.start()):
            return word[0]
        for start in range(len(word[0]) - _PIECE + 1):
            piece = word[0][start : start + _PIECE]
            if (value := self._pieces.get(piece)) and (
                not re.fullmatch(_LANGUAGE, piece) or (value in self._named and word[0] in value)
            ):
                return self._all[value]
        return word[0]

    def hide_pieces(self, text: str) -> str:
        """Hide what is left of a value that was cut, quoted or taken apart."""
        return re.sub(_LONG_WORD, self._shown_for_piece, text)

    @staticmethod
    def hide_tokens(text: str) -> str:
        """Hide what looks like a token, which a library may have read from a file or encoded."""
        return re.sub(r"[A-Za-z\d]{20,}", lambda m: places.MASK if _is_token(m[0]) else m[0], text)

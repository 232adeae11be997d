"""Note what this process reads, looks for and runs, in a file that outlasts a crash.

The functions that take a path are wrapped, so a call that touches no file pays nothing. An audit
hook cannot be removed, and would tax each `id()` and each of tract's calls.

| Note | What it names |
|---|---|
| `code` | a module's file, or a shared library |
| `file` | a path that was opened or looked for |
| `written` | a path that was opened for writing, or made |
| `listing` | a folder that was listed |
| `import` | a top-level module that was imported or tried, or a distribution that was sought |
| `folder` | a folder in which such a module was sought |
| `module` | a part of a package that was not found |
| `program` | a program that was started |
| `word` | a word of its command, which may name a file |
| `held` | a file that was open or mapped at the end |
"""

from __future__ import annotations

import io
import os
import sys

from onnxbench.process import bytecode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from onnxbench.contracts.case import Case

_OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/"
_PUNCTUATION = dict.fromkeys(map(ord, "=;|&<>()'\"`"), " ")


class _Wrapped:
    """Stands for a function. Like a built-in one, it does not become a method in a class."""

    def __init__(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        self.__wrapped__, self._note = getattr(owner, name), note
        self.__module__, self.__name__ = owner.__name__, name
        setattr(owner, name, self)

    def __call__(self, /, *arguments: Any, **more: Any) -> Any:
        try:
            self._note(*arguments, **more)
        except (TypeError, ValueError, OSError):
            pass  # it was given a descriptor, or the function itself will say what is wrong
        return self.__wrapped__(*arguments, **more)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:  # for `os.stat in os.supports_fd`
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__name__


def _shared_libraries() -> list[str]:
    """List the loaded libraries as they were opened, so that a redirected link shows too."""
    import ctypes

    names: list[str] = []

    def note(entry: list[bytes | None], *_: object) -> int:
        names.append(os.fsdecode(entry[1] or b""))  # dl_phdr_info: an address, then the name
        return 0

    entry_type = ctypes.POINTER(ctypes.c_char_p)
    visit = ctypes.CFUNCTYPE(ctypes.c_int, entry_type, ctypes.c_size_t, ctypes.c_void_p)
    ctypes.CDLL(None).dl_iterate_phdr(visit(note), None)
    return [name for name in names if "/" in name]


def _held() -> set[str]:
    with open("/proc/self/maps", "rb") as file:
        paths = {os.fsdecode(line[line.index(b"/") : -1]) for line in file if b"/" in line}
    for number in os.listdir("/proc/self/fd"):
        try:
            paths.add(os.readlink(f"/proc/self/fd/{number}"))
        except OSError:
            pass  # the listing's own
    return {path for path in paths if path[0] == "/"}


class Origins:
    """Notes what the worker touches once it is made. It is also the last finder of modules."""

    def __init__(self, case: Case) -> None:
        self._descriptor = case["notes_descriptor"]
        os.set_inheritable(self._descriptor, False)
        self._covered = tuple(f"{root}/" for root in case["reach"]["covered"])
        self._skipped = (_OURS, *(path for path in case["skipped"] if path[-1] == "/"))
        self._noted = {("file", path) for path in (*sys.path, *case["skipped"])}
        self._wrap_files()
        self._wrap_imports()

    def _send(self, kind: str, text: str) -> None:
        if (kind, text) not in self._noted:
            self._noted.add((kind, text))
            os.write(self._descriptor, os.fsencode(f"{kind}\0{text}\0"))

    def _path(self, kind: str, given: Any) -> None:
        path = os.fsdecode(given)
        if not path or "\0" in path or (kind, path) in self._noted:
            return
        whole = path if path[0] == "/" else f"{os.getcwd()}/{path}"
        if ".." in path or not (whole.startswith(self._skipped) or bytecode.is_standard(path)):
            self._send(kind, whole)

    def _code(self, path: str) -> None:
        if not path.startswith(self._covered) or "/." in path.rpartition("-packages/")[2]:
            self._path("code", path)

    def _open(self, file: Any, mode: str = "r", *_: Any, **__: Any) -> None:
        if mode.strip("bt") != "r":
            self._path("written", file)
        if "w" not in mode and ("r" in mode or "+" in mode):
            self._path("file", file)

    def _open_descriptor(
        self, path: Any, flags: int, *_: Any, dir_fd: Any = None, **__: Any
    ) -> None:
        if dir_fd is None:
            self._open(path, {os.O_RDONLY: "r", os.O_WRONLY: "w"}.get(flags & 3, "r+"))

    def _look(self, path: Any, *_: Any, dir_fd: Any = None, **__: Any) -> None:
        if dir_fd is None:
            self._path("file", path)

    def _list(self, path: Any = ".") -> None:
        caller = sys._getframe(2).f_globals.get("__name__", "")
        if not caller.startswith("importlib"):  # `find_distributions` says what that one seeks
            self._path("listing", path)

    def _run(self, program: Any, words: Iterable[Any] = (), folder: Any = None) -> None:
        program, folder = os.fsdecode(program), os.fsdecode(folder or ".")
        if "/" in program:
            self._path("file", os.path.join(folder, program))
        else:
            self._send("program", program)
        for word in map(os.fsdecode, words):
            for part in (word, *word.translate(_PUNCTUATION).split()):
                self._path("word", os.path.join(folder, part))
                if program.endswith(("sh", "env")) and "/" not in part:
                    self._send("program", part)

    def _fork(self, words: Any, programs: Any, _: Any, __: Any, folder: Any, *___: Any) -> None:
        self._run(words[0], [*words, *programs], folder)

    def _load_library(self, name: Any, *_: Any) -> None:
        self._path("code", name if "/" in os.fsdecode(name) else "/etc/ld.so.cache")

    def _wrap_files(self) -> None:
        _Wrapped(io, "open", self._open)
        sys.modules["builtins"].open = io.open  # type: ignore[attr-defined]
        _Wrapped(io, "open_code", self._look)
        _Wrapped(os, "open", self._open_descriptor)
        _Wrapped(os, "mkdir", lambda path, *_, **__: self._path("written", path))
        _Wrapped(os, "system", lambda command: self._run("/bin/sh", [command]))
        for name in ("stat", "access"):
            _Wrapped(os, name, self._look)
        for name in ("listdir", "scandir"):
            _Wrapped(os, name, self._list)
        for name in ("execv", "execve", "posix_spawn", "posix_spawnp"):
            _Wrapped(os, name, lambda program, words, *_, **__: self._run(program, words))

    def _wrap_compiled(self, module: Any) -> None:
        """Wrap a compiled module once it is imported. An early import would flatter a library."""
        name = getattr(module, "__name__", "")
        if name == "_posixsubprocess":
            _Wrapped(module, "fork_exec", self._fork)
        elif name == "_ctypes":
            _Wrapped(module, "dlopen", self._load_library)
        elif name == "_sqlite3":
            _Wrapped(module, "connect", lambda database, *_, **__: self._open(database, "r+"))

    def _wrap_imports(self) -> None:
        read, compiled = bytecode.SourceLoader.get_data, sys.modules["_imp"]

        def get_data(loader: Any, path: Any) -> Any:
            if path == loader.path or str(path).endswith(".pyc"):
                self._code(os.fspath(loader.path))
            else:
                self._path("file", path)
            return read(loader, path)

        def then_wrap(execute: Callable[[Any], int]) -> Callable[[Any], int]:
            def wrapping(module: Any) -> int:
                status = execute(module)
                self._wrap_compiled(module)
                return status

            return wrapping

        bytecode.SourceLoader.get_data = get_data
        _Wrapped(compiled, "create_dynamic", lambda spec, *_: self._code(spec.origin))
        for name in ("exec_dynamic", "exec_builtin"):
            setattr(compiled, name, then_wrap(getattr(compiled, name)))
        for owner, name, note in (
            ("ctypes", "_dlopen", self._load_library),
            ("subprocess", "_fork_exec", self._fork),
        ):
            if hasattr(sys.modules.get(owner), name):  # a `.pth` file imported it
                _Wrapped(sys.modules[owner], name, note)
        sys.meta_path.append(self)

    def _seek(self, name: str) -> None:
        self._send("import", name)
        for folder in sys.path:
            self._send("folder", os.path.abspath(folder))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Note an import that no other finder could serve."""
        if path is None:
            self._seek(name)
        for folder in path or ():
            self._path("module", f"{folder}/{name.rpartition('.')[2]}")

    def find_distributions(self, context: Any = None) -> tuple[()]:
        self._seek(f"{getattr(context, 'name', None) or '*'}.dist-info")
        return ()

    def finish(self) -> None:
        """Add what can be seen afterwards. Ask after all timing."""
        for name, module in list(sys.modules.items()):
            space = getattr(module, "__dict__", {})
            path = getattr(space.get("__loader__"), "archive", None) or space.get("__file__")
            if isinstance(path, str):
                self._code(path)
            if space.get("__spec__") and "." not in name:
                self._send("import", name)
        self._seek("sitecustomize")
        if sys.platform == "linux":
            libraries = _shared_libraries()
            for path in libraries:
                self._code(path)
            for path in _held() - set(map(os.path.realpath, [*libraries, sys.executable])):
                self._path("held", path)

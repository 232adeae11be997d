"""Digests of code, blind to comments, docstrings and layout, and following what it imports."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from onnxbench import digests, files
from onnxbench.plan.memo import Memo


class _Essence(ast.NodeTransformer):
    """Drops what never runs, and notes what is imported."""

    def __init__(self) -> None:
        self.imported: list[str] = []

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        if isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING":
            node.body = []
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self.imported += [alias.name for alias in node.names]
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.module and not node.level:
            self.imported += [node.module, *(f"{node.module}.{a.name}" for a in node.names)]
        return node


def _read(path: Path) -> tuple[str, list[str]]:
    essence = _Essence()
    try:
        tree = essence.visit(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):  # whoever runs it will say what is wrong
        return digests.of_file(path), []
    return digests.of_value(ast.dump(tree)), essence.imported


def _files(module: str, home: Path | None) -> Iterator[Path]:
    """A module's file and those of its packages, if they are ours or lie beside a user's file."""
    first, *rest = module.split(".")
    path = files.PACKAGE if first == "onnxbench" else home and home / first
    if path is None:
        return
    places = [path.joinpath(*rest[:depth]) for depth in range(len(rest) + 1)]
    for place in places[path == files.PACKAGE :]:  # boot.py does not run our own __init__
        yield from filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py")))


def of_file(path: Path, memo: Memo) -> tuple[str, list[str]]:
    """The digest of one Python file, and the names that it imports."""
    digest, imported = memo.about("code", [str(path)], lambda: _read(path))
    return digest, imported


def digest(memo: Memo, *modules: str) -> str:
    """Of these modules, each a dotted name or the path of a user's file, and all that they use."""
    home = next((Path(name).parent for name in modules if name.endswith(".py")), None)
    pending = [
        path
        for name in modules
        for path in ([Path(name)] if name.endswith(".py") else _files(name, None))
    ]
    found: dict[Path, str] = {}
    for path in pending:
        if path not in found:
            found[path], imported = of_file(path, memo)
            beside = None if path.is_relative_to(files.PACKAGE) else home
            pending += [used for name in imported for used in _files(name, beside)]
    return digests.of_value(sorted(found.values()))


def measuring(memo: Memo, measure: str) -> str:
    """All that takes a sample of the benchmark whose worker runs the module `measure`."""
    shared = ("boot", "measure.launcher", "measure.worker")
    return digest(memo, measure, *(f"onnxbench.{name}" for name in shared))


def reporting(memo: Memo, own_folders: list[str]) -> str:
    """All that turns records into tables, figures and sentences."""
    folders = [files.PACKAGE / name for name in ("analysis", "report", "benchmarks")]
    single = [files.PACKAGE / name for name in ("definition.py", "plan/manifest.py")]
    return memo.trees(
        [*map(str, [*folders, *single]), *(f"{f}/definition.py" for f in own_folders)]
    )

"""The digest of a Python file, blind to its comments, docstrings and layout."""

from __future__ import annotations

import ast
from pathlib import Path

from onnxbench.store import digests


class _Stripper(ast.NodeTransformer):
    """Drops what never runs, and notes what is imported."""

    def __init__(self) -> None:
        self.imported: list[str] = []

    def generic_visit(self, node: ast.AST) -> ast.AST:
        return node if isinstance(node, ast.expr) else super().generic_visit(node)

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


def read(path: Path) -> tuple[str, list[str]]:
    """Return a Python file's digest, and the names that it imports."""
    stripper = _Stripper()
    try:
        tree = stripper.visit(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError):  # whoever runs it will say what is wrong
        return digests.of_file(path), []
    return digests.of_value(ast.dump(tree)), stripper.imported

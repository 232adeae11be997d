"""Load one of our modules by its name, or a user's by its path. Workers import this."""

from __future__ import annotations

import sys

from onnxbench.process import bytecode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

USERS = "onnxbench_user_"
"""The prefix of the names of users' modules."""


def load(name: str, kind: str) -> Any:
    """Load a module.

    `kind`, such as `adapter`, names a user's module, whose neighbours become importable.
    """
    if not name.endswith(".py"):
        return __import__(name, fromlist=["_"])
    # Compiled here rather than imported, so that nothing is written beside the user's file.
    bytecode.distrust_old()
    module = type(sys)(USERS + kind)
    module.__file__ = name
    sys.modules[module.__name__] = module
    sys.path.append(name.rpartition("/")[0])
    with open(name, "rb") as file:
        exec(compile(file.read(), name, "exec", dont_inherit=True), module.__dict__)
    return module

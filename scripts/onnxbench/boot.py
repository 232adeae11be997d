"""Run `main(arguments)` of one of our modules: `python boot.py MODULE [ARGUMENT ...]`.

This makes the package importable without putting its parent folder on `sys.path`. That folder
may be the workflow's site-packages, which a worker in another environment must never see.
"""

import sys

if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    package = type(sys)("onnxbench")
    package.__path__ = [__file__.rpartition("/")[0]]
    sys.modules["onnxbench"] = package
    sys.exit(__import__("onnxbench." + sys.argv[1], fromlist=["main"]).main(sys.argv[2:]))

"""`python -m onnxbench`."""

from onnxbench.cli import main

raise SystemExit(main())

"""The release. It is apart from `__init__`, which boot.py does not run."""

VERSION = "0.2.0"

"""The shapes that cross a process or a file. They are types only, and hold no code.

The launcher and the worker import them under `TYPE_CHECKING`, so a cold start pays nothing.
Their `TypedDict` is that of typing_extensions, which pydantic needs before Python 3.12.
"""

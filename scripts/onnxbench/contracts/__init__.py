"""The shapes that cross a process or a file. They are types only, and hold no code.

The launcher and the worker import them under `TYPE_CHECKING`, so a cold start pays nothing.
"""

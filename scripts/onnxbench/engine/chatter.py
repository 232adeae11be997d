"""Keep Snakemake's routine messages off the screen. They still go to its own log.

Its `--quiet` would hide errors too, and it prints its banner before it reads the Snakefile.
"""

from __future__ import annotations

import contextlib
import io
import logging
import os
import sys
from functools import partial
from typing import Any

LOGS = ".snakemake/log"


def _raise_level(marks: list[str], record: logging.LogRecord) -> bool:
    """This is a filter, because Snakemake replaces its logger's handlers but keeps the filters."""
    level = logging.CRITICAL if any(map(os.path.exists, marks)) else logging.WARNING
    for handler in logging.getLogger(record.name).handlers:
        if handler.name == "DefaultStreamHandler":
            handler.setLevel(level)
    return True


def hide(marks: list[str]) -> None:
    """Call this before Snakemake starts.

    A job that refuses its input, or that Ctrl-C ends, creates one of the files in `marks`. From
    then on, Snakemake's account of that failed job is hidden too.
    """
    from snakemake import cli
    from snakemake import logging as its_logging

    parse_args = cli.parse_args

    def parse_quietly(given: Any) -> Any:
        """Parsing prints which profile is in use. What it prints before it fails is kept."""
        try:
            with contextlib.redirect_stderr(io.StringIO()) as said:
                return parse_args(given)
        except BaseException:
            sys.stderr.write(said.getvalue())
            raise

    cli.parse_args = parse_quietly
    its_logging.logger.addFilter(partial(_raise_level, marks))

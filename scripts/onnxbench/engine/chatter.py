"""Keep Snakemake's routine messages off the screen. They still go to its own log.

Its `--quiet` would hide errors too, and it prints its banner before it reads the Snakefile.
"""

from __future__ import annotations

import contextlib
import io
import logging
import sys
from typing import Any

LOGS = ".snakemake/log"


def _raise_level(record: logging.LogRecord) -> bool:
    """This is a filter, because Snakemake replaces its logger's handlers but keeps the filters."""
    for handler in logging.getLogger(record.name).handlers:
        if handler.name == "DefaultStreamHandler":
            handler.setLevel(logging.WARNING)
    return True


def hide() -> None:
    """Call this before Snakemake starts."""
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
    its_logging.logger.addFilter(_raise_level)

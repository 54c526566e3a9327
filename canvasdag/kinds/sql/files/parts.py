"""Keeps what was read from each file of a folder, so that only new files are read next time."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import duckdb
import psutil

from canvasdag.inputs.stamps import file_digest
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded.database import SqlTimeZone
from canvasdag.values import digest

T = TypeVar("T")
# Parts are held in memory, where DuckDB alone would stream them.
_SHARE_OF_MEMORY = 1 / 16


class _ChangedError(Exception):
    """A file changed while it was read, so what was read must not be kept."""


def fit_in_memory(paths: Sequence[str]) -> bool:
    size = sum(os.path.getsize(p) * (1 if p.endswith((".csv", ".tsv")) else 5) for p in paths)
    return size <= psutil.virtual_memory().total * _SHARE_OF_MEMORY


def remember(context: RunContext, path: str, recipe: object, read: Callable[[], T]) -> T:
    """What `read` gives, from the store while the file and the recipe are the same."""
    content = file_digest(path)

    def checked() -> T:
        value = read()
        if file_digest(path) != content:
            raise _ChangedError(value)
        return value

    zone = context.recorder.inputs[SqlTimeZone("")]
    try:
        return cast(
            T, context.remember(digest([content, recipe, duckdb.__version__, zone]), checked)
        )
    except _ChangedError as changed:
        return cast(T, changed.args[0])

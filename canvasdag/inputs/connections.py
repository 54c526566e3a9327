"""Database connections, which have no digest of their own."""

import sqlite3

from canvasdag.inputs.recorder import Recorder


def stand_in(value: object) -> str | None:
    """A text that identifies the database behind a connection, or None for any other value."""
    return None


def is_thread_bound(value: object) -> bool:
    """Whether it must be used on the calling thread, by one node at a time."""
    return isinstance(value, sqlite3.Connection)


def record_use(connection: object, recorder: Recorder, *, by_python: bool) -> None:
    """Before a run that can reach a connection with a stand-in: record what is behind it.

    Python code may write through it, so for Python a server is an effect as well.
    """
    recorder.mark_volatile("uses a database")

"""Database connections, which have no digest of their own."""

import os

from canvasdag.inputs.connections.database import Database, DatabaseFile, replaced_while_open
from canvasdag.inputs.connections.probes import database_behind, is_thread_bound
from canvasdag.inputs.connections.views import changing_views
from canvasdag.inputs.recorder import Recorder

__all__ = ["DatabaseFile", "is_thread_bound", "record_database", "record_use", "stand_in"]


def stand_in(value: object) -> str | None:
    """A text that identifies the database behind a connection, or None for any other value."""
    database = database_behind(value)
    return None if database is None else f"{database.identity} {database.session}"


def record_use(connection: object, recorder: Recorder, *, by_python: bool) -> None:
    """Before a run that can reach a connection with a stand-in: record what is behind it.

    Python code may write through it, so for Python a server is an effect as well.
    """
    database = database_behind(connection)
    if database is None:
        return
    record_database(database, recorder)
    if not by_python:
        return
    if database.is_server:
        recorder.mark_effect("uses a database server")
        return
    recorder.at_finish.append(lambda: _note_writes(connection, database, recorder))
    if not database.untracked and (views := changing_views(connection)):
        recorder.mark_volatile(f"may read the view `{min(views)}`, which changes by itself")


def _note_writes(connection: object, before: Database, recorder: Recorder) -> None:
    """A change during the run may be its own, and then repeating the run would repeat that."""
    for path in before.files:
        source = DatabaseFile(path)
        if recorder.inputs.get(source) not in (None, source.observe(recorder.world)):
            del recorder.inputs[source]
            recorder.written.append(os.path.realpath(path))
            recorder.mark_outside(f"changes the database {source.describe(recorder.world)}")
    after = database_behind(connection)
    if after and after.changes != before.changes:
        recorder.mark_outside("changes a database")


def record_database(database: Database, recorder: Recorder) -> None:
    for path in database.files:
        recorder.read(DatabaseFile(path))
    if database.is_server:
        recorder.mark_volatile("uses a database server")
    if database.files and replaced_while_open(database.files):
        recorder.mark_volatile("uses a connection to a file that was replaced (connect again)")
    if database.untracked:
        recorder.mark_volatile(database.untracked)

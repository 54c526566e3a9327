"""What each of DuckDB's table functions reads."""

import os
from collections.abc import Iterator, Mapping

from canvasdag.inputs.connections import DatabaseFile
from canvasdag.inputs.files import local_path
from canvasdag.inputs.globs import is_pattern
from canvasdag.inputs.recorder import Recorder
from canvasdag.inputs.stamps import is_database
from canvasdag.kinds.sql.embedded.arguments import first_texts
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.sources import TABLE_READERS, Source
from canvasdag.kinds.sql.text import quote_text

# These read only their arguments.
_PURE = {
    *("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"),
    *("summary", "test_all_types", "test_vector_types", "icu_calendar_names", "duckdb_keywords"),
}
# These read the files that their first argument names.
_FILE_READERS = (
    *("read_csv", "read_json", "read_ndjson", "read_parquet", "read_single_", "read_xlsx"),
    *("read_text", "read_blob", "read_duckdb", "parquet_", "sniff_csv", "glob"),
)


def track_path(recorder: Recorder, written: str, database: bool = False) -> None:
    """Note a path, a pattern or a URL before DuckDB reads it."""
    path = local_path(written)
    if path is None or not (database or is_database(path)):
        recorder.read_source(written)
    elif is_pattern(path):
        recorder.mark_volatile("reads databases by a pattern")
    else:
        recorder.read(DatabaseFile(path))
    if path and is_pattern(path) and "\\" in path and os.sep == "/":
        recorder.mark_volatile("reads a pattern with a backslash, which cannot be followed")


def track_call(
    query: Query, call: Source, values: Mapping[str, object], recorder: Recorder
) -> Iterator[Query]:
    """Note the files that a call reads, and yield the queries that it runs."""
    if call.name in _PURE:
        return
    if call.name not in ("query", *TABLE_READERS) and not call.name.startswith(_FILE_READERS):
        recorder.mark_volatile(f"calls {call.name}(), whose inputs cannot be seen")
        return
    texts = first_texts(query, call, values)
    if texts is None:
        recorder.mark_volatile(f"gives {call.name}() a name that is only known as it runs")
    for text in texts or ():
        if call.name == "query":
            yield Query(text, call.ctes)
        elif call.name in TABLE_READERS:
            is_name = all(part.isidentifier() for part in text.split(".")) or '"' in text
            name = text if is_name else quote_text(text)
            yield Query(f"from {name}", call.ctes)
        else:
            track_path(recorder, text, database=call.name == "read_duckdb")
    if call.name in ("read_text", "read_blob"):
        read = query.columns.read_from([call])
        if read is None or query.columns.mentions("last_modified"):
            recorder.mark_volatile("reads when a file was last modified (name the other columns)")

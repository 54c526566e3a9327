"""Reads JSON files with types that hold for every record."""

import codecs
import glob
import re
from collections.abc import Sequence

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.embedded.database import Cursor
from canvasdag.kinds.sql.files.scratch import Scratch, duckdb_can_open, open_bytes
from canvasdag.kinds.sql.text import quote_text

_HEAD_BYTES = 1 << 20
_DAY_OR_MONTH_FIRST = re.compile(rb'"\d\d?-\d\d?-\d{2,4} \d')


def json_call(cursor: Cursor, scratch: Scratch, paths: Sequence[str]) -> str:
    """A call of read_json that guesses nothing from a sample, and no order of day and month."""
    options, readable = "dateformat = 'iso'", []
    guesses_times = False
    for path in paths:
        with open_bytes(path) as file:
            head = file.read(_HEAD_BYTES)
        if not head.strip():
            raise BodyError(f"`{path}` is empty.")
        if b"\0" in head:
            raise BodyError(f"`{path}` is not UTF-8 text. Save it again as UTF-8.")
        guesses_times |= _DAY_OR_MONTH_FIRST.search(head) is not None
        # After a byte-order mark, DuckDB takes a list of records for one value.
        needs_copy = head.startswith(codecs.BOM_UTF8) or not duckdb_can_open(path)
        readable.append(quote_text(glob.escape(scratch.as_utf8(path) if needs_copy else path)))
    options += ", timestampformat = 'iso'" * guesses_times
    start = f"read_json([{', '.join(readable)}], {options}"
    call = f"{start}, sample_size = -1, maximum_sample_files = -1)"
    # DuckDB would go through all records again each time that it plans the query.
    found = cursor.sql(f"from {call}")
    if found.columns == ["json"] or any("=" in path for path in paths):
        return call
    pairs = zip(found.columns, found.types, strict=True)
    columns = ", ".join(f"{quote_text(name)}: {quote_text(str(type_))}" for name, type_ in pairs)
    return f"{start}, format = 'auto', records = true, columns = {{{columns}}})"

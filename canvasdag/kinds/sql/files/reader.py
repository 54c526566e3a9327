"""Opens the files that one run of a query names."""

import codecs
import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from canvasdag.errors import BodyError, suggestion
from canvasdag.inputs.files import local_path
from canvasdag.inputs.globs import is_pattern
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded import arguments, frames
from canvasdag.kinds.sql.embedded.columns import default_alias
from canvasdag.kinds.sql.embedded.database import Cursor
from canvasdag.kinds.sql.embedded.query import Query
from canvasdag.kinds.sql.embedded.sources import Source
from canvasdag.kinds.sql.files import parts
from canvasdag.kinds.sql.files.csv_table import CsvTable
from canvasdag.kinds.sql.files.header import check_total
from canvasdag.kinds.sql.files.json_files import json_call
from canvasdag.kinds.sql.files.parquet_folder import picked_rows
from canvasdag.kinds.sql.files.scratch import COMPRESSION, READ_ERRORS, Scratch, only_member
from canvasdag.kinds.sql.files.workbook import read_sheet
from canvasdag.kinds.sql.text import Edit, Token, quote_name, quote_text
from canvasdag.values import SqlTable

_CSV = (".csv", ".tsv", ".tab", ".psv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SHEET_OPTIONS = ("sheet", "header", "range", "all_varchar")
_NATIVE_ENCODINGS = ("utf-8", "utf-16", "latin-1")
# DuckDB adds these to a file's own columns when a query names them, but not through a view.
_VIRTUAL_COLUMNS = ("filename", "file_index", "file_row_number")


class FileReader:
    """Each method gives the edits that make a query read from what it has opened."""

    def __init__(self, context: RunContext, cursor: Cursor, values: Mapping[str, object]) -> None:
        self._context, self._cursor, self._values = context, cursor, values
        self._scratch = Scratch()
        self._csv: dict[str, CsvTable] = {}
        self._opened: dict[str, str] = {}
        """For each name as written, what stands for it in the query."""
        self._views: set[str] = set()

    def close(self) -> None:
        self._scratch.close()

    @property
    def column_names(self) -> list[str]:
        return [name for table in self._csv.values() for name in table.names]

    def mend(self, error: duckdb.Error) -> bool:
        """After the query failed: whether to open the files again and repeat it."""
        self._opened.clear()
        self._views.clear()
        with _reading(", ".join(self._csv)):
            mended = [table.mend(error) for table in self._csv.values()]
        return any(mended)

    def open_bare(self, query: Query, source: Source) -> list[Edit]:
        """For a file that is named like a table."""
        path = local_path(source.name)
        if path is None:
            return []
        if source.name not in self._opened:
            with _reading(source.name):
                self._opened[source.name] = self._open(query, source, path)
        text, alias = self._opened[source.name], default_alias(source.name)
        if text and not source.node["alias"] and query.columns.mentions(alias):
            text += f" as {quote_name(alias)}"
        return [_replace(source.tokens, text)] if text else []

    def open_call(self, query: Query, call: Source) -> list[Edit]:
        """For the calls that DuckDB could serve only with an extension."""
        options = arguments.named(call)
        is_encoded = call.name in ("read_csv", "read_csv_auto") and "encoding" in options
        if not is_encoded and call.name != "read_xlsx":
            return []
        written = arguments.first_texts(query, call, self._values) or []
        local = [path for text in written if (path := local_path(text))]
        if not local or len(local) < len(written):
            return []
        with _reading(", ".join(written)):
            paths = [path for pattern in local for path in self._matching(pattern)]
            if is_encoded:
                return self._decode(query, call, paths)
            given = {k: arguments.evaluate(query, v, self._values) for k, v in options.items()}
            view = self._view(
                f"{written[0]} {given}", _read_sheets(paths, self._texts(query), given)
            )
        return [_replace(call.tokens, view)]

    def _open(self, query: Query, source: Source, path: str) -> str:
        """What to read in place of a name, or "" to leave it to DuckDB."""
        if len(source.tokens) > 1 and not os.path.exists(path) and _suffix(path) not in _CSV:
            return ""  # more likely a table in a schema than a file
        paths = self._matching(path)
        if not all(map(os.path.isfile, paths)):
            return ""  # a pipe can be read only once
        suffix = _suffix(only_member(paths[0]) if path.lower().endswith(".zip") else paths[0])
        uses = [file for file in query.sources.files if file.name == source.name]
        if suffix in _CSV:
            return self._view(source.name, self._read_csv(query, uses, paths))
        if suffix in _WORKBOOKS:
            return self._view(source.name, _read_sheets(paths, self._texts(query), {}))
        is_virtual = any(map(query.columns.mentions, _VIRTUAL_COLUMNS))
        if suffix in _JSON:
            call = json_call(self._cursor, self._scratch, paths)
        elif suffix == ".parquet" and is_pattern(path):
            if len(uses) == 1 and not is_virtual:
                rows = picked_rows(self._context, self._cursor, query, source, self._values, paths)
                if rows is not None:
                    return self._view(source.name, rows)
            # Otherwise every file would be forced into the types of the first.
            call = f"read_parquet({quote_text(path)}, union_by_name = true)"
        else:
            return ""
        return call if is_virtual else self._view(source.name, f"from {call}")

    def _read_csv(self, query: Query, uses: list[Source], paths: list[str]) -> str | SqlTable:
        name = uses[0].name
        if name not in self._csv:
            self._csv[name] = table = CsvTable(
                self._context,
                self._cursor,
                self._scratch,
                paths,
                in_parts=is_pattern(name) and parts.fit_in_memory(paths),
                add_filename=query.columns.mentions("filename"),
            )
            for file in table.files:
                check_total(file.path, file.layout.total, self._texts(query))
            # DESCRIBE reads no rows, so no value would correct a wrong type.
            table.surveyed = any(n.get("show_type") == "DESCRIBE" for n, _ in query.syntax.walk())
        return self._csv[name].read(query.columns.read_from(uses))

    def _texts(self, query: Query) -> list[str]:
        """The texts that a query has, apart from the names of its files."""
        sources = [*query.sources.files, *query.sources.calls]
        in_sources = {token for source in sources for token in source.tokens}
        own = [t.name for t in query.syntax.tokens if t.kind == "string" and t not in in_sources]
        return [*own, *map(str, self._values.values())]

    def _view(self, name: str, content: str | SqlTable) -> str:
        while name.lower() in self._views:
            name += " "
        self._views.add(name.lower())
        if isinstance(content, str):
            self._cursor.execute(f"create or replace temp view {quote_name(name)} as {content}")
        else:
            frames.register(self._cursor, name, content)
        return quote_name(name)

    def _matching(self, path: str) -> list[str]:
        found = []
        if is_pattern(path):
            listed = self._cursor.execute("select file from glob(?) order by 1", [path]).fetchall()
            found = [file for (file,) in listed]
        if not found and not os.path.exists(path):
            raise BodyError(_not_found(path))
        return found or [path]

    def _decode(self, query: Query, call: Source, paths: list[str]) -> list[Edit]:
        options = arguments.named(call)
        encoding = str(arguments.evaluate(query, options["encoding"], self._values))
        if encoding.lower() in _NATIVE_ENCODINGS:
            return []
        if "filename" in options or query.columns.mentions("filename"):
            raise BodyError(f"`filename` is not available for files in the encoding {encoding}.")
        try:
            codecs.lookup(encoding)
            copies = [quote_text(glob.escape(self._scratch.as_utf8(p, encoding))) for p in paths]
        except LookupError:
            raise BodyError(f"`{encoding}` is not an encoding that Python knows.") from None
        return [
            _replace(call.arguments[0], f"[{', '.join(copies)}]"),
            _replace(options["encoding"], "'utf-8'"),
        ]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise BodyError(f"`{name}` is not in the encoding that was expected: {error}") from None
    except READ_ERRORS as error:
        raise BodyError(f"`{name}` cannot be read: {error}") from None


def _read_sheets(paths: Sequence[str], texts: list[str], options: Mapping[str, Any]) -> SqlTable:
    if unknown := options.keys() - _SHEET_OPTIONS:
        raise BodyError(
            f"read_xlsx has no option `{min(unknown)}` here. It takes {', '.join(_SHEET_OPTIONS)}."
        )
    # Excel keeps a lock file named ~$... beside a workbook that is open.
    books = [path for path in paths if not os.path.basename(path).startswith("~$")] or paths
    tables = [read_sheet(path, texts, **options) for path in books]
    try:
        return SqlTable(pa.concat_tables(tables, promote_options="permissive"))
    except pa.ArrowException as error:
        raise BodyError(
            f"The workbooks differ in a column's type: {error}. Read them as text with "
            "`read_xlsx(pattern, all_varchar = true)`."
        ) from None


def _suffix(path: str) -> str:
    return os.path.splitext(COMPRESSION.sub("", path))[1].lower()


def _replace(tokens: Sequence[Token], text: str) -> Edit:
    return Edit(tokens[0].start, tokens[-1].end, text)


def _not_found(path: str) -> str:
    where = "" if os.path.isabs(path) else f" in {os.getcwd()}"
    if is_pattern(path):
        return f"No file matches `{path}`{where}."
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*"))
    return f"There is no file `{path}`{where}.{suggestion(path, beside)}"

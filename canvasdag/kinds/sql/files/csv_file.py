"""One CSV file as a table of text."""

import csv
import glob
import os
import re
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import unquote

from canvasdag.kinds.sql.files.csv_layout import Layout, checked_rows
from canvasdag.kinds.sql.files.scratch import Scratch
from canvasdag.kinds.sql.text import quote_text

_PARTITION = re.compile(r"(?:^|[/\\])([^/\\=]+)=([^/\\=]*)(?=[/\\])")
_LONGEST_LINE = 2_000_000


class CsvFile:
    def __init__(self, path: str, layout: Layout, scratch: Scratch, add_filename: bool) -> None:
        self.path, self.layout, self._scratch = path, layout, scratch
        self._copy: tuple[str, int] | None = None
        self.is_checked = False
        own = {name.lower() for name in layout.names}
        extra = {key: unquote(value) for key, value in _PARTITION.findall(path)}
        extra |= {"filename": path} if add_filename else {}
        self.constants = {key: value for key, value in extra.items() if key.lower() not in own}
        """Columns that come from the path: folders such as `year=2024`, and `filename`."""

    @property
    def names(self) -> list[str]:
        return [*self.layout.names, *self.constants]

    @cached_property
    def _unpacked(self) -> str:
        return self._scratch.unpacked(self.path)

    def check(self) -> None:
        """Read every row in Python, which can name a fault, and keep a copy in plain form."""
        if self.is_checked:
            return
        copy, longest = self._scratch.place_for("rows.csv"), 0
        with open(copy, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerow(range(len(self.layout.names)))
            for row in checked_rows(self.path, self.layout):
                longest = max(longest, writer.writerow(row))
        self._copy, self.is_checked = (copy, 4 * longest), True

    def needs_check(self) -> bool:
        return not (self.is_checked or self.layout.regular)

    def text_query(self, names: Sequence[str], hopeful: bool = False) -> str:
        """A query for these columns as text, under the names t0, t1 and so on.

        A `hopeful` one reads fewer columns, and fails where it would take all to tell a blank row.
        """
        layout = self.layout
        sources = {name.lower(): f"c{n}" for n, name in enumerate(layout.names)}
        fields = list(sources.values())
        sources |= {name.lower(): quote_text(value) for name, value in self.constants.items()}
        path, longest = self._copy or (self._unpacked, 0)
        delimiter, skip = (",", 0) if self._copy else (layout.delimiter, layout.skip)
        selected = ", ".join(f"{sources[name.lower()]} as t{n}" for n, name in enumerate(names))
        # A spreadsheet saves a blank row as a row of delimiters.
        has_content = "true" if self._copy else f"coalesce({', '.join(fields)}) is not null"
        if hopeful and layout.filled is not None and not self._copy:
            has_content = f"case when c{layout.filled} is null then error('') else true end"
        return (
            f"select {selected} from read_csv({quote_text(glob.escape(os.path.abspath(path)))},"
            f" auto_detect = false, header = true, skip = {skip}, delim = {quote_text(delimiter)},"
            f" quote = '\"', escape = '\"', hive_partitioning = false,"
            f" max_line_size = {max(longest, _LONGEST_LINE)},"
            f" columns = {dict.fromkeys(fields, 'VARCHAR')}) where {has_content}"
        )

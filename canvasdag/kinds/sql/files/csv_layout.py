"""Works out how a CSV file is laid out, from its first rows."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.files.formats import FORMATS, possible_formats, rival_of
from canvasdag.kinds.sql.files.header import (
    Row,
    column_names,
    find_header,
    is_second_header,
    looks_like_data,
    total_label,
    used_width,
    usual_width,
)
from canvasdag.kinds.sql.files.scratch import COMPRESSION, open_text
from canvasdag.kinds.sql.text import quote_text

_DELIMITERS = "\t;|,"  # in a tie the first wins, since a comma is the likeliest within a value
_SAMPLE_LINES = 300
_TAIL_BYTES = 1 << 14
_LONGEST_FIELD = 2**31 - 1


@dataclass(frozen=True)
class Layout:
    delimiter: str
    skip: int
    """The lines above the header."""
    names: tuple[str, ...]
    formats: tuple[tuple[str, ...] | None, ...]
    """For each column, the formats that its first rows allow. None when they are all missing."""
    filled: int | None
    """A column that has a value in each of the first rows."""
    total: str = ""
    """The label of a last row of totals."""
    spaced: bool = False
    """Whether a space follows each delimiter."""
    regular: bool = True
    """Whether DuckDB can be trusted to split it into the same rows as Python."""

    @property
    def decimal_mark(self) -> str:
        """The mark that the file's other numbers give away, or an empty text."""
        sure = {FORMATS[names[0]].mark for names in self.formats if names and not rival_of(names)}
        return (sure - {""}).pop() if len(sure - {""}) == 1 else ""


def read_csv_call(path: str, layout: Layout, options: str) -> str:
    """For a message: the call that reads the file with these options."""
    delimiter = quote_text(layout.delimiter).replace("\t", "\\t")
    skip = f", skip = {layout.skip}" if layout.skip else ""
    return f"`read_csv({quote_text(path)}, delim = {delimiter}{skip}, {options})`"


def read_layout(path: str) -> Layout:
    lines = list(islice(_lines(path), _SAMPLE_LINES))
    hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if hint:
        lines[0] = "\n"
    if not any(line.strip() for line in lines):
        raise BodyError(f"`{path}` is empty: it has no header and no rows.")
    delimiter = hint[1] if hint else _choose_delimiter(lines)
    numbered = list(_rows(lines, delimiter))
    rows = [row for _, row in numbered]
    if not any(map(used_width, rows)):
        raise BodyError(f"`{path}` is empty: it has no header and no rows.")
    if len(lines) == _SAMPLE_LINES and len(rows) > 2:
        rows.pop()  # it may have been cut inside a quoted value
    index = find_header(rows)
    header, below = rows[index], [row for row in rows[index + 1 :] if used_width(row)]
    width = min(len(header), max(map(used_width, [header, *below])))
    spaced = width > 1 and all(cell.startswith(" ") for cell in header[1:width])
    if spaced:
        header, *below = (r for _, r in _rows(lines[numbered[index][0] - 1 :], delimiter, spaced))
    every = [row for row in rows[index + 1 :] if row]
    layout = Layout(
        delimiter,
        skip=numbered[index][0] - 1,
        names=tuple(column_names(header[:width])),
        formats=tuple(_formats(row[n] for row in below if len(row) >= width) for n in range(width)),
        filled=next((n for n in range(width) if all(row[n:] and row[n] for row in every)), None),
        total=total_label(_last_row(path, delimiter, lines)),
        spaced=spaced,
        regular=not spaced
        and width > 1
        and not any(re.search(r'[\r\n"]', cell) for row in rows[: index + 1] for cell in row),
    )
    if looks_like_data(header[:width], below):
        raise BodyError(
            f"`{path}`: line {layout.skip + 1} looks like data, so it may not be a header. Say "
            f"which it is: {read_csv_call(path, layout, 'header = false')}, or `header = true`."
        )
    if below and is_second_header(header[:width], below[0], below[1:]):
        after = replace(layout, skip=layout.skip + 2)
        names = ", ".join(map(quote_text, layout.names))
        raise BodyError(
            f"`{path}`: line {layout.skip + 2} looks like a second header or a row of units. Pass "
            f"over it with {read_csv_call(path, after, f'header = false, names = [{names}]')}."
        )
    return layout


def _last_row(path: str, delimiter: str, first_lines: list[str]) -> Row:
    lines = first_lines
    if len(lines) == _SAMPLE_LINES:
        if COMPRESSION.search(path):
            return []  # its end is not to be had without unpacking it all
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            lines = file.read().decode(errors="replace").splitlines()[1:]
    rows = (row for line in reversed(lines) for _, row in _rows([line], delimiter))
    return next((row for row in rows if used_width(row)), [])


def _formats(cells: Iterable[str]) -> tuple[str, ...] | None:
    formats = possible_formats(cells)
    return None if formats is None else tuple(formats)


def _lines(path: str) -> Iterator[str]:
    # Bytes that are not UTF-8 become surrogates, so that the error can name their line.
    with open_text(path, errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff]", line)):
                raise BodyError(
                    f"`{path}`: line {number} is not UTF-8 text. Name the file's encoding, as in "
                    f"`read_csv({quote_text(path)}, encoding = 'cp1252')`; others are 'gbk', "
                    "'shift_jis' and 'utf-16'."
                )
            yield line


def _rows(
    lines: Iterable[str], delimiter: str, spaced: bool = False, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of its first line. A csv.Error has that number as its argument."""
    csv.field_size_limit(_LONGEST_FIELD)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=strict)
    number = 1
    try:
        for row in reader:
            yield number, row
            number = reader.line_num + 1
    except csv.Error:
        raise csv.Error(number) from None


def _choose_delimiter(lines: list[str]) -> str:
    def agreement(delimiter: str) -> int:
        rows = [row for _, row in _rows(lines, delimiter) if used_width(row)]
        width = usual_width(rows)
        # Split at the wrong sign, a quoted value keeps its quotes.
        stray = sum(cell.count('"') == 1 and cell.endswith('"') for row in rows for cell in row)
        return 2 * sum(len(row) == width > 1 for row in rows) - bool(stray)

    present = [sign for sign in _DELIMITERS if any(sign in line for line in lines)]
    best = max(present, key=agreement, default=",")
    return best if (len(present) == 1 and best == ",") or agreement(best) > 0 else _of_header(lines)


def _of_header(lines: list[str]) -> str:
    """When most rows are one cell: a delimiter that the first row has, so that it is an error."""
    first = next(line for line in lines if line.strip())
    return next((sign for sign in _DELIMITERS if sign in first), ",")


def checked_rows(path: str, layout: Layout) -> Iterator[Row]:
    """All rows below the header. Raises BodyError at the first that does not fit."""
    width = len(layout.names)
    rows = _rows(islice(_lines(path), layout.skip, None), layout.delimiter, layout.spaced, True)
    try:
        next(rows)
        for number, row in rows:
            if len(row) == width and ((width == 1 and row[0] != " ") or used_width(row)):
                yield row
            elif len(row) > width >= used_width(row) > 0:
                yield row[:width]
            elif used_width(row):
                raise _ragged(path, layout, layout.skip + number, row)
    except csv.Error as error:
        escape = read_csv_call(path, layout, "escape = '\\'")
        raise BodyError(
            f"`{path}`: a quoted value on line {layout.skip + error.args[0]} does not end as it "
            f"should. If quotes inside values follow a backslash, use {escape}. If quotes are "
            "plain text, use `quote = ''`."
        ) from None


def _ragged(path: str, layout: Layout, number: int, row: Row) -> BodyError:
    fields = "1 field" if len(row) == 1 else f"{len(row)} fields"
    text = layout.delimiter.join(row)
    lenient = "null_padding = true" if len(row) < len(layout.names) else "strict_mode = false"
    return BodyError(
        f"`{path}`: line {number} has {fields}, but the header on line {layout.skip + 1} has "
        f"{len(layout.names)}: {text[:80]!r}. Mend the file, or leave such lines out with "
        f"{read_csv_call(path, layout, 'header = true, ignore_errors = true')}. `{lenient}` keeps "
        "them, and `skip` passes over title rows."
    )

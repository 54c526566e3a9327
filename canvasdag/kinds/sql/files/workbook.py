"""Reads a sheet of an Excel or OpenDocument workbook, with no DuckDB extension."""

import datetime
import re
from collections.abc import Collection, Sequence

import pyarrow as pa

from canvasdag.errors import BodyError, suggestion
from canvasdag.kinds.sql.cells import column_of
from canvasdag.kinds.sql.files.formats import FORMATS, MISSING_WORDS
from canvasdag.kinds.sql.files.header import (
    check_total,
    column_names,
    find_header,
    is_second_header,
    looks_like_data,
    total_label,
)
from canvasdag.kinds.sql.text import quote_text

Rows = list[list[object]]
_RANGE = re.compile(r"([A-Z]{1,3})(\d*):([A-Z]{1,3})(\d*)")
_SAMPLE_ROWS = 300


def read_sheet(
    path: str,
    query_texts: Collection[str],
    sheet: str | None = None,
    header: bool | None = None,
    range: str | None = None,
    all_varchar: bool = False,
) -> pa.Table:
    """The options are those of DuckDB's `read_xlsx`."""
    rows = _load(path, sheet)
    rows = _cut(rows, range) if range else rows
    used = [n for n, cells in enumerate(zip(*rows, strict=True)) if any(map(_is_filled, cells))]
    if not used:
        raise BodyError(f"`{path}` has no cells to read there.")
    rows = [[row[n] for n in used] for row in rows]
    texts = [[_text(cell) or "" for cell in row] for row in rows[:_SAMPLE_ROWS]]
    first = next(n for n, row in enumerate(rows) if any(map(_is_filled, row)))
    start = first if range or first >= _SAMPLE_ROWS else find_header(texts)
    titles = [_text(cell) or "" for cell in rows[start]]
    if header is None and looks_like_data(titles, texts[start + 1 :]):
        raise BodyError(
            f"`{path}`: the first row looks like data, so it may not be a header. Say which it "
            f"is: `read_xlsx({quote_text(path)}, header = false)`, or `header = true`."
        )
    if header is False:
        titles, start = [_letters(n) for n in used], first - 1
    body = [row for row in rows[start + 1 :] if any(map(_is_filled, row))]
    below = [row for row in texts[start + 1 :] if any(row)]
    if header is None and below and is_second_header(titles, below[0], below[1:]):
        raise BodyError(
            f"`{path}`: the row under the header looks like a second header or a row of units. "
            f"Name the cells to read, as in `read_xlsx({quote_text(path)}, range = "
            f"'{_letters(used[0])}{start + 3}:{_letters(used[-1])}', header = false)`."
        )
    if body and not range:
        check_total(path, total_label([_text(cell) or "" for cell in body[-1]]), query_texts)
    columns = [_column([row[n] for row in body], all_varchar) for n, _ in enumerate(used)]
    return pa.table(columns, names=column_names(titles))


def _load(path: str, name: str | None) -> Rows:
    import python_calamine as calamine

    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            if name is not None and name not in book.sheet_names:
                listed = f" It has: {', '.join(book.sheet_names)}."
                advice = suggestion(name, book.sheet_names) or listed
                raise BodyError(f"`{path}` has no sheet `{name}`.{advice}")
            shown = [
                about.name
                for about in book.sheets_metadata
                if about.typ == calamine.SheetTypeEnum.WorkSheet
                and about.visible == calamine.SheetVisibleEnum.Visible
            ]
            sheets = [
                book.get_sheet_by_name(own, load_merged_cells=False)
                for own in (shown if name is None else [name])
            ]
            sheets = [sheet for sheet in sheets if sheet.start is not None]
            if len(sheets) > 1:
                raise BodyError(
                    f"`{path}` has several sheets: {', '.join(s.name for s in sheets)}. Name one, "
                    f"as in `read_xlsx({quote_text(path)}, sheet = {quote_text(sheets[0].name)})`."
                )
            return [list(row) for s in sheets for row in s.to_python(skip_empty_area=False)]
    except calamine.CalamineError as error:
        raise BodyError(f"`{path}` cannot be read as a workbook: {error}") from None


def _cut(rows: Rows, cells: str) -> Rows:
    match = _RANGE.fullmatch(cells.upper())
    if not match:
        raise BodyError(f"`{cells}` is not a range of cells, such as 'A3:D20' or 'A3:D'.")
    top, bottom = max(int(match[2] or 1), 1), int(match[4] or len(rows))
    left, right = _number(match[1]), _number(match[3])
    return [[""] * left + row[left : right + 1] for row in rows[top - 1 : bottom]]


def _number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters))) - 1


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(65 + number % 26)


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _plain(cell: object) -> object:
    """A workbook stores every number as a float, and an empty cell as empty text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return int(cell)
    return None if cell == "" else cell


def _text(cell: object) -> str | None:
    return None if _plain(cell) is None else str(_plain(cell))


def _as_number(cell: object) -> object:
    """Among numbers, a number that was typed in as text."""
    if isinstance(cell, str) and FORMATS["point"].matches(cell.strip()):
        return _plain(float(cell))
    return cell


def _column(cells: Sequence[object], as_text: bool) -> pa.Array:
    values = [_plain(cell) for cell in cells]
    typed = [None if isinstance(v, str) and v.strip() in MISSING_WORDS else v for v in values]
    if any(type(value) in (int, float) for value in typed):
        typed = [_as_number(value) for value in typed]
    kinds = {type(value) for value in typed} - {type(None)}
    is_uniform = len(kinds) == 1 or kinds in ({int, float}, {datetime.date, datetime.datetime})
    if as_text or str in kinds or not is_uniform:
        return pa.array([_text(cell) for cell in cells], pa.string())
    return column_of(typed)

"""Finds the header among the first rows of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from canvasdag.errors import BodyError
from canvasdag.kinds.sql.files.formats import FORMATS, possible_formats
from canvasdag.kinds.sql.results import unique_names
from canvasdag.kinds.sql.text import quote_text

Row = Sequence[str]
_MOST_TITLE_ROWS = 50
_TOTAL = re.compile(
    r"(?:(?:grand |sub)?total[es]?|sum|summe|gesamt|totaal|合计|总计|合計|总和|итого)\s*:?",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")


def used_width(row: Row) -> int:
    """Its length without the empty cells at its end."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def usual_width(rows: Sequence[Row]) -> int:
    """The most common length of a row with content. In a tie, the first that is not one cell."""
    counts = Counter(len(row) for row in rows if used_width(row))
    return max(counts, key=lambda width: (counts[width], width > 1), default=0)


def find_header(rows: Sequence[Row]) -> int:
    """The index of the first row that is no title, note or blank row. One row must have content."""
    width = usual_width(rows)
    used = [used_width(row) for row in rows]
    first = next(index for index, count in enumerate(used) if count)
    full = max(count for row, count in zip(rows, used, strict=True) if len(row) == width)
    start = first
    # Notes such as "Exported:, Monday" end at a blank row.
    for index in range(first, min(len(rows), _MOST_TITLE_ROWS)):
        if used[index] >= full and not rows[index][0].startswith("#"):
            break
        if not used[index] and any(used[index:]):
            start = index + 1
    for index in range(start, min(len(rows), _MOST_TITLE_ROWS)):
        row = rows[index]
        is_note = len(row) != width and (used[index] < full or row[0].startswith("#"))
        if used[index] and not is_note and not (used[index] == 1 < full):
            return index if index == first or _can_follow_titles(rows, first, index) else first
    return first


def _can_follow_titles(rows: Sequence[Row], first: int, index: int) -> bool:
    """Whether there is a sign that the rows above are titles, and not a table of their own."""
    above = rows[first:index]
    set_apart = any(not used_width(row) for row in above) or all(
        len(row) == len(rows[index]) or row[0].startswith("#") for row in above
    )
    verdict = _is_header(rows[index], rows[index + 1 :])
    return set_apart if verdict is None else verdict or (set_apart and len(above) > 1)


def looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    return _is_header(row, below) is False


def is_second_header(header: Row, row: Row, below: Sequence[Row]) -> bool:
    """Whether the row under the header holds more names, or units."""
    pairs = [(_kind([cell]), _column_kind(below, n)) for n, cell in enumerate(row[: len(header)])]
    if len(below) < 2 or any(own not in (None, "text") for own, _ in pairs):
        return False
    labels = [cell for cell, pair in zip(row, pairs, strict=False) if _is_label(*pair)]
    only_labels = ("text", "text") not in pairs and (None, "text") in pairs
    has_gaps = not all(cell.strip() for cell in header)
    return bool(labels) and (only_labels or has_gaps or len(set(labels)) > 1)


def total_label(row: Row) -> str:
    """The word that marks a row as one of totals, or an empty text."""
    filled = [cell for cell in row if cell.strip()]
    has_number = any(_kind([cell]) == "number" for cell in filled[1:])
    return filled[0] if has_number and _TOTAL.fullmatch(filled[0].strip()) else ""


def check_total(path: str, label: str, texts: Collection[str]) -> None:
    """Refuse a row of totals, unless the texts in the query show that its author knows of it."""
    if label and not any(label.strip(" :").lower() in text.lower() for text in texts):
        raise BodyError(
            f"`{path}` ends in a row of totals, which every sum would count twice. Leave it out "
            f"with a condition that names it, as in `where x is distinct from {quote_text(label)}`."
        )


def _is_label(own: str | None, column: str | None) -> bool:
    return own is not None and column not in (None, "text", own)


def _column_kind(rows: Sequence[Row], number: int) -> str | None:
    return _kind([row[number] for row in rows[:200] if len(row) > number])


def _is_header(row: Row, below: Sequence[Row]) -> bool | None:
    """None when nothing tells, as in a table that holds only text."""
    verdict = None
    has_text = any(possible_formats([cell]) == [] for cell in row)
    for number, cell in enumerate(row):
        cells = [other[number] for other in below[:200] if len(other) > max(number, len(row) > 1)]
        own, column = _kind([cell]), _kind(cells)
        if _is_label(own, column):
            return True
        if own and own != "text" and column in (own, None):
            is_year = _YEAR.fullmatch(cell.strip()) and not any(map(_YEAR.fullmatch, cells[:1]))
            if not (is_year and (has_text or not row[0].strip())):
                verdict = False
            elif verdict is None:
                verdict = True
    return verdict


def _kind(cells: Sequence[str]) -> str | None:
    formats = possible_formats(cells)
    return None if formats is None else FORMATS[formats[0]].kind if formats else "text"


def column_names(header: Row) -> list[str]:
    return unique_names(cell.strip() or f"column{n}" for n, cell in enumerate(header))

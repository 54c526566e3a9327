"""CSV files as one table, with types that hold for every row.

The first rows suggest a format for each column, and the query checks every value as it reads.
Only when one does not fit, or when the first rows leave a choice, does a survey of all rows
come first.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TypeVar

import duckdb
import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.embedded.database import Cursor
from canvasdag.kinds.sql.files import parts
from canvasdag.kinds.sql.files.csv_file import CsvFile
from canvasdag.kinds.sql.files.csv_layout import read_csv_call, read_layout
from canvasdag.kinds.sql.files.formats import (
    FORMATS,
    Format,
    is_missing,
    possible_formats,
    rival_of,
)
from canvasdag.kinds.sql.files.scratch import Scratch
from canvasdag.kinds.sql.results import Fetch
from canvasdag.kinds.sql.text import quote_name
from canvasdag.values import SqlTable

T = TypeVar("T")
Fits = list[str] | None
"""The formats that fit a column, in order of preference. None when it has no values."""


class CsvTable:
    def __init__(
        self,
        context: RunContext,
        cursor: Cursor,
        scratch: Scratch,
        paths: Sequence[str],
        *,
        in_parts: bool,
        add_filename: bool,
    ) -> None:
        self._context, self._cursor, self._in_parts = context, cursor, in_parts
        self.surveyed = False
        self.files = [
            CsvFile(p, self._once(p, "layout", partial(read_layout, p)), scratch, add_filename)
            for p in paths
        ]
        self.names = self.files[0].names
        for file in self.files[1:]:
            if odd := {n.lower() for n in file.names} ^ {n.lower() for n in self.names}:
                raise BodyError(
                    f"`{paths[0]}` and `{file.path}` have different columns: only one has "
                    f"`{min(odd)}`. To fill the gaps with NULL, use "
                    "`read_csv(pattern, union_by_name = true)`."
                )

    def read(self, wanted: Collection[str] | None) -> str | SqlTable:
        """A query for the columns with these names, or its result. With None, for all columns."""
        lowered = {name.lower() for name in wanted or ()}
        names = [n for n in self.names if wanted is None or n.lower() in lowered] or self.names[:1]
        formats = self._formats(names)
        if not self._in_parts:
            for file in self.files:
                if file.needs_check():
                    file.check()
            return _union([self._typed_query(file, names, formats) for file in self.files])
        tables = []
        for number, file in enumerate(self.files, 1):
            recipe = (names, [f and f.read("@") for f in formats], file.constants)
            read = partial(self._read_part, file, names, formats)
            part = self._once(file.path, recipe, read)
            if part is None and self.surveyed:  # the formats fit, so it has blank rows
                part = self._once(file.path, (recipe, "surveyed"), read)
            if part is None:
                self.surveyed = True
                return self.read(wanted)
            tables.append(part.arrow)
            self._context.progress(f"{number:,} of {len(self.files):,} files")
        return SqlTable(pa.concat_tables(tables))

    def mend(self, error: duckdb.Error) -> bool:
        """After a query failed: whether it may work when the files are read with more care."""
        unchecked = [file for file in self.files if not file.is_checked]
        if _is_from_parser(error) and unchecked and not self._in_parts:
            for file in unchecked:
                file.check()
            return True
        if isinstance(error, duckdb.CatalogException) or "Referenced column" in str(error):
            return False  # a wrong name, which no type would put right
        was_surveyed, self.surveyed = self.surveyed, True
        return not was_surveyed

    def _once(self, path: str, recipe: object, read: Callable[[], T]) -> T:
        return parts.remember(self._context, path, recipe, read) if self._in_parts else read()

    def _fetch(self, file: CsvFile, query: Callable[[], str]) -> pa.Table:
        if file.needs_check():
            file.check()
        try:
            return Fetch(query()).table(self._cursor, {})
        except duckdb.Error as error:
            if file.is_checked or not _is_from_parser(error):
                raise
        file.check()
        return self._fetch(file, query)

    def _read_part(
        self, file: CsvFile, names: list[str], formats: list[Format | None]
    ) -> SqlTable | None:
        """None when a value does not fit its format."""
        try:
            return SqlTable(self._fetch(file, lambda: self._typed_query(file, names, formats)))
        except duckdb.InvalidInputException:
            if self.surveyed:
                raise
            return None

    def _typed_query(self, file: CsvFile, names: list[str], formats: list[Format | None]) -> str:
        # DuckDB moves no filter below a column that may call error(), so every row is checked, and
        # a column's type does not depend on the rows that a query picks.
        text = "case when strlen(@) < 0 then error('') else @ end"
        values = [
            f.read(f"t{n}") if f else text.replace("@", f"t{n}") for n, f in enumerate(formats)
        ]
        columns = ", ".join(f"{v} as {quote_name(n)}" for v, n in zip(values, names, strict=True))
        return f"select {columns} from ({file.text_query(names, hopeful=not self.surveyed)})"

    def _formats(self, names: list[str]) -> list[Format | None]:
        """For each column, its format, or None for text."""
        first_rows = [_by_first_rows(file) for file in self.files]
        fits = {name: _common(own[name.lower()] for own in first_rows) for name in names}
        unsure = [
            name
            for name, found in fits.items()
            if found is None or (found and (self.surveyed or rival_of(self._likely(found))))
        ]
        if unsure:
            surveys = [
                self._once(
                    file.path,
                    ("survey", unsure, file.constants),
                    partial(self._survey, file, {name: own[name.lower()] for name in unsure}),
                )
                for file, own in zip(self.files, first_rows, strict=True)
            ]
            fits |= {name: _common(survey[name] for survey in surveys) for name in unsure}
        return [self._choose(name, fits[name]) for name in names]

    def _survey(self, file: CsvFile, possible: dict[str, Fits]) -> dict[str, Fits]:
        """Which of the possible formats fit all rows of each column."""
        tried = {name: list(FORMATS) if fits is None else fits for name, fits in possible.items()}
        checks = ", ".join(
            "[" + ", ".join(_all_fit(f"t{n}", name) for name in formats) + "]::BOOLEAN[]"
            for n, formats in enumerate(tried.values())
        )
        answers = self._fetch(file, lambda: f"select {checks} from ({file.text_query([*tried])})")
        found: dict[str, Fits] = {}
        for (column, formats), answer in zip(tried.items(), answers.columns, strict=True):
            passed = answer[0].as_py()
            fitting = [name for name, fits in zip(formats, passed, strict=True) if fits]
            found[column] = None if None in passed else fitting
        return found

    def _likely(self, fits: list[str]) -> list[str]:
        """Without the ways to read `1.234` that the rest of the file speaks against."""
        rival = rival_of(fits)
        if rival is None or not rival.mark:
            return fits
        marks = {file.layout.decimal_mark for file in self.files} - {""}
        if not marks and "point" in fits and all(f.layout.delimiter != ";" for f in self.files):
            marks = {"."}
        return [name for name in fits if {FORMATS[name].mark} == marks] or fits

    def _choose(self, column: str, fits: Fits) -> Format | None:
        if not fits:
            return None
        fits = self._likely(fits)
        rival = rival_of(fits)
        if rival is None:
            return FORMATS[fits[0]]
        if not rival.mark:
            return None  # day or month first: the text stays as it is
        file = self.files[0]
        sign, other = (".", ",") if "point" in fits else (",", ".")
        fraction = read_csv_call(file.path, file.layout, f"decimal_separator = '{sign}'")
        raise BodyError(
            f"`{file.path}`: column `{column}` has only values like 1{sign}234. Are they fractions "
            f"or thousands? For fractions use {fraction}, and for thousands "
            f"`decimal_separator = '{other}', thousands = '{sign}'`."
        )


def _by_first_rows(file: CsvFile) -> dict[str, Fits]:
    own = zip(file.layout.names, file.layout.formats, strict=True)
    found = {name.lower(): None if formats is None else list(formats) for name, formats in own}
    return found | {name.lower(): possible_formats([text]) for name, text in file.constants.items()}


def _common(each: Iterable[Fits]) -> Fits:
    known = [set(fits) for fits in each if fits is not None]
    return [name for name in FORMATS if all(name in fits for fits in known)] if known else None


def _all_fit(column: str, format_name: str) -> str:
    fits = FORMATS[format_name].fits(column)
    return f"bool_and(case when not {is_missing(column)} then {fits} end)"


def _union(queries: list[str]) -> str:
    """Nested by halves, since DuckDB limits the depth of a query."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) union all ({_union(queries[half:])})"


def _is_from_parser(error: duckdb.Error) -> bool:
    return "CSV Error" in str(error) or "CSV Parser" in str(error)

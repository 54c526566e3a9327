"""The ways in which a column of text can spell numbers, dates and truth values."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from canvasdag.kinds.sql.text import quote_text

MISSING_WORDS: tuple[str, ...] = (
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NULL",
    "null",
    "NaN",
    "nan",
    "None",
    "-",
    "\\N",
)
MISSING_WORDS += ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")
"""They mean NULL among numbers or dates. In a column of text they are text."""
_PADDING = " \t\u00a0"
_MISSING = ", ".join(map(quote_text, MISSING_WORDS))


@dataclass(frozen=True)
class Format:
    name: str
    kind: str
    """One of number, date, time and truth."""
    pattern: str
    """What Python's and DuckDB's regular expressions both take to be a value."""
    convert: str
    """SQL that gives the value of the text `@`, or NULL."""
    quick: str = ""
    """A cheaper condition than the pattern, which holds for the usual values and no wrong one."""
    rivals: str = ""
    """Formats with the same `rivals` can take one text to mean different values."""
    mark: str = ""
    """A number's decimal mark."""

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def matches(self, text: str) -> bool:
        return self._compiled.fullmatch(text) is not None

    def fits(self, column: str) -> str:
        """SQL that tells whether a cell that is not missing has this format."""
        return f"({self._match(column)} and {self._value(column)} is not null)"

    def read(self, column: str) -> str:
        """SQL that gives a cell's value, and fails for a cell in another format."""
        quick = f"when {self.quick} then {self.convert}" if self.quick else ""
        matched = f"when regexp_full_match(@, {quote_text(self.pattern)}) then {self.convert}"
        plain = f"case {quick} {matched} end"
        # The outer CASE keeps out DuckDB's search for common parts, which is slow on wide files.
        return (
            f"case when {column} is not null then coalesce({plain.replace('@', column)},"
            f" case when {is_missing(column)} then null"
            f" when {self.fits(column)} then {self._value(column)}"
            f" else error('a value in another format') end) end"
        )

    def _match(self, column: str) -> str:
        return f"regexp_full_match({_trimmed(column)}, {quote_text(self.pattern)})"

    def _value(self, column: str) -> str:
        return self.convert.replace("@", _trimmed(column))


def _trimmed(column: str) -> str:
    return f"replace(trim({column}, {quote_text(_PADDING)}), '−', '-')"


def is_missing(column: str) -> str:
    return f"({column} is null or list_contains([{_MISSING}], {_trimmed(column)}))"


def trim(text: str) -> str:
    return text.strip(_PADDING).replace("−", "-")


# A leading zero marks a code, and a plus before many digits a phone number. A double holds
# whole numbers of up to 15 digits exactly.
_SHORT_PLUS = r"\+(?:0|[1-9]\d{0,5})"
_QUICK_POINT = (
    "(@ >= '1' and @ < ':' or starts_with(@, '0.')) and contains(@, '.') and not contains(@, '_')"
)
_SPACES = " \u00a0\u202f'’"


def _decimal(mark: str, group: str) -> str:
    whole = r"(?:0|[1-9]\d*)"
    forms = [
        rf"-?(?:0|[1-9]\d{{0,14}})|{_SHORT_PLUS}",
        rf"[-+]?(?:(?:{whole}[{mark}]\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        r"|[1-9]\d*[eE][-+]\d\d?\d?|[1-9]e\d\d?|(?i:inf|infinity))",
    ]
    if group:
        forms.append(rf"-?[1-9]\d?\d?(?:[{group}]\d\d\d){{1,4}}(?:[{mark}]\d+)?")
    return "|".join(forms)


def _numbers() -> Iterator[Format]:
    whole = rf"-?(?:0|[1-9]\d{{0,18}})|{_SHORT_PLUS}"
    convert = "try_cast(@ as BIGINT)"
    yield Format("whole", "number", whole, convert, quick=f"{convert}::VARCHAR = @")
    for name, group, mark in (("spaces", _SPACES, ""), ("commas", ",", "."), ("dots", ".", ",")):
        yield Format(
            f"whole with {name}",
            "number",
            rf"{whole}|-?[1-9]\d?\d?(?:[{group}]\d\d\d){{1,5}}",
            f"try_cast(translate(@, {quote_text(group)}, '') as BIGINT)",
            rivals="number" if mark else "",
            mark=mark,
        )
    plain = "try_cast(@ as DOUBLE)"
    yield Format("point", "number", _decimal(".", ""), plain, _QUICK_POINT, "number", ".")
    for name, mark, group in (("comma", ",", ""), ("point", ".", ","), ("comma", ",", ".")):
        group += _SPACES
        yield Format(
            f"{name} with {group[0]!r}",
            "number",
            _decimal(mark, group),
            f"try_cast(translate(@, {quote_text(mark + group)}, '.') as DOUBLE)",
            rivals="number",
            mark=mark,
        )


_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p")


def _times() -> Iterator[Format]:
    def iso(type_: str, pattern: str, like: str = "", kind: str = "date") -> Format:
        return Format(type_, kind, pattern, f"try_cast(@ as {type_})", like and f"@ like '{like}'")

    yield iso("DATE", _DAY, "____-__-__")
    yield iso("TIMESTAMP", rf"{_DAY}(?:[ T]{_CLOCK})?", "____-__-__ __:__:__")
    yield iso("TIMESTAMP_NS", rf"{_DAY}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?)?")
    yield iso("TIMESTAMPTZ", rf"{_DAY}[ T]{_CLOCK}(?:Z| UTC|[-+]\d\d(?::?\d\d)?)")
    yield iso("TIME", r"\d\d:\d\d:\d\d(?:\.\d{1,6})?", kind="time")
    numeric = r"\d\d?[-./]\d\d?[-./]\d{4}"
    for name, pattern, spellings, rivals in (
        ("year first", r"\d{4}[-./]\d\d?[-./]\d\d?", [f"%Y{s}%m{s}%d" for s in "/.-"], ""),
        ("day first", numeric, [f"%d{s}%m{s}%Y" for s in "/.-"], "date"),
        ("month first", numeric, [f"%m{s}%d{s}%Y" for s in "/.-"], "date"),
        (
            "month by name",
            rf"(?:\d\d?[- ]{_MONTH}[a-z]*[- ]|{_MONTH}[a-z]* \d\d?, )\d{{4}}",
            ["%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"],
            "",
        ),
    ):
        yield Format(name, "date", pattern, f"try_strptime(@, {spellings})::DATE", rivals=rivals)
        timed = [spelling + clock for spelling in spellings for clock in _CLOCKS]
        pattern += rf"(?: {_CLOCK}(?: [AP]M)?)?"
        yield Format(f"{name}, timed", "date", pattern, f"try_strptime(@, {timed})", rivals=rivals)


FORMATS = {
    format_.name: format_
    for format_ in (
        *_numbers(),
        *_times(),
        Format("truth", "truth", "(?i:true|false)", "try_cast(@ as BOOLEAN)"),
    )
}
"""In order of preference."""


def possible_formats(cells: Iterable[str]) -> list[str] | None:
    """The formats whose patterns match all cells, or None when every cell is missing."""
    texts = {trim(cell) for cell in set(cells)}.difference(MISSING_WORDS)
    if not texts:
        return None
    return [name for name, format_ in FORMATS.items() if all(map(format_.matches, texts))]


def rival_of(names: Collection[str]) -> Format | None:
    """Of formats that all fit: one that reads the column differently from the first."""
    first, *others = (FORMATS[name] for name in names)
    for other in others:
        same_order = other.name.partition(",")[0] == first.name.partition(",")[0]
        differs = other.mark != first.mark if first.mark else not same_order
        if first.rivals and other.rivals == first.rivals and differs:
            return other
    return None

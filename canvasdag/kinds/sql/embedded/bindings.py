"""Binds `$name` parameters on a DuckDB cursor."""

from collections.abc import Mapping, Sequence

import duckdb

from canvasdag.kinds.sql.parameters import Use, placeholders
from canvasdag.kinds.sql.text import Edit, quote_name, quote_text

# Bound one by one, items are coerced like literals, so text matches a date or a UUID. Past this
# count that is slow, and one list is bound.
_MOST_ITEMS = 1000


class Bindings:
    """The edits and values for one query."""

    def __init__(
        self,
        uses: Sequence[Use],
        values: Mapping[str, object],
        variables_on: duckdb.DuckDBPyConnection | None = None,
    ) -> None:
        """With `variables_on`, values become variables of that cursor, which a PIVOT allows."""
        self.values: dict[str, object] = {}
        self._cursor = variables_on
        self._taken: dict[str, object] = {}
        self.edits: list[Edit] = list(placeholders(uses, values, self._bind, self._bind_list))

    def _bind(self, name: str, value: object) -> str:
        # DuckDB ignores the case of a parameter's name, and Python does not.
        while self._taken.setdefault(name.lower(), value) is not value:
            name += "_"
        if self._cursor is None:
            self.values[name.lower()] = value
            return f"${name}"
        self._cursor.execute(f"set variable {quote_name(name)} = ?", [value])
        return f"getvariable({quote_text(name)})"

    def _bind_list(self, operator: str, name: str, value: list[object]) -> str | None:
        if len(value) <= _MOST_ITEMS:
            return None
        return f"{operator} (select unnest({self._bind(name, value)}))"

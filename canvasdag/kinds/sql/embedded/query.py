"""A query for the embedded database, analysed once and run many times."""

import re
from collections.abc import Mapping
from functools import cached_property

from canvasdag.kinds.sql.embedded.columns import Columns
from canvasdag.kinds.sql.embedded.sources import Source, Sources
from canvasdag.kinds.sql.embedded.syntax import Syntax
from canvasdag.kinds.sql.embedded.volatility import volatile_causes
from canvasdag.kinds.sql.parameters import find_uses
from canvasdag.kinds.sql.statement import refusal
from canvasdag.kinds.sql.text import point_at

# These change the database that all nodes share, or run statements that cannot be checked.
_STATE_CHANGERS = re.compile(
    r"(enable|disable|truncate|add|remove|create|destroy|register|deregister)_\w+"
    r"|(force_)?checkpoint|\w+_execute\w*|\w+_attach|dbgen|dsdgen"
)


class Query:
    def __init__(self, code: str, outer_ctes: frozenset[str] = frozenset()) -> None:
        self.code = code
        self.syntax = Syntax(code, outer_ctes)
        self.uses = find_uses(code, self.syntax.tokens)
        self.sources = Sources(self.syntax)
        self.columns = Columns(self.syntax, self.sources)
        for call in self.sources.calls:
            if _STATE_CHANGERS.fullmatch(call.name):
                raise refusal(f"{call.name}()", point_at(code, call.tokens[0].start))

    @cached_property
    def volatile(self) -> list[str]:
        causes = list(volatile_causes(self.syntax))
        return [*causes, "reads DuckDB's catalog"] if self.sources.reads_catalog else causes

    def table_columns(self) -> Mapping[str, frozenset[str]]:
        """For each table where it can be proved, the only columns that the query reads."""
        uses: dict[str, list[Source]] = {}
        for table in self.sources.tables:
            uses.setdefault(table.name.lower(), []).append(table)
        for use in self.uses:
            uses.pop(use.name.lower(), None)  # as a parameter, it is read whole
        return {
            table.name: read
            for tables in uses.values()
            if (read := self.columns.read_from(tables)) is not None
            for table in tables
        }

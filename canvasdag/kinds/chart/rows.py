"""The rows that a chart embeds: only the columns used, and already aggregated if possible."""

import json
import re
from collections.abc import Container
from typing import Any

import pandas as pd

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.bins import settle_bins
from canvasdag.kinds.chart.channels import require_numbers
from canvasdag.kinds.chart.columns import Column, json_values
from canvasdag.kinds.chart.groups import (
    Numbers,
    aggregate,
    can_compute,
    first_rows,
    group_key,
    group_numbers,
)
from canvasdag.kinds.chart.table import Table
from canvasdag.kinds.chart.vocabulary import COUNTS, FACETS, Json, entries, fields, listed
from canvasdag.kinds.chart.zones import time_axes

MAX_ROWS = 20_000
# Vega reads dots and brackets as paths, and puts names into code and into plain objects.
_UNSAFE = re.compile(r"[^\w ]|^(?=__|constructor$)|^$")


class Rows:
    """The embedded columns, by the names that the specification uses."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.stand_ins: dict[str, Column] = {}
        """For a field that is drawn from several columns, all the values that its axis shows."""
        self.sparse: set[str] = set()
        """Columns that most rows lack, and that those rows leave out."""
        self._names: dict[str, str] = {}

    def __len__(self) -> int:
        return max((len(column.values) for column in self.columns.values()), default=0)

    def name(self, wanted: str, *identity: object) -> str:
        """A safe name, which is the same for the same arguments and otherwise new."""
        key = json.dumps([wanted, identity])
        if key not in self._names:
            name = _UNSAFE.sub("_", wanted)
            while name in self._names.values() or name in self.columns:
                name += "_"
            self._names[key] = name
        return self._names[key]

    def column(self, definition: Json) -> Column | None:
        """None for a field that the body's own transforms make."""
        return (
            (self.columns | self.stand_ins).get(definition["field"])
            if "field" in definition
            else None
        )

    def add(self, name: str, values: "pd.Series[Any]") -> str:
        self.columns[name] = Column(name, values.reset_index(drop=True))
        return name

    def records(self, in_utc: Container[object]) -> list[Json]:
        lists = [json_values(one.values, name in in_utc) for name, one in self.columns.items()]
        return [
            {
                name: value
                for name, value in zip(self.columns, row, strict=True)
                if value is not None or name not in self.sparse
            }
            for row in zip(*lists, strict=True)
        ]


def check_size(count: int, what: str, advice: str) -> None:
    if count > MAX_ROWS:
        raise BodyError(
            f"This chart would draw {count:,} {what}, and the limit is {MAX_ROWS:,}. {advice}"
        )


def sorts(encoding: Json) -> list[tuple[str, Json]]:
    """The definitions that are ordered by a statistic."""
    return [(name, one) for name, one in fields(encoding) if isinstance(one.get("sort"), dict)]


def can_summarise(encoding: Json) -> bool:
    statistics = [{"aggregate": one["sort"].get("op")} for _, one in sorts(encoding)]
    return all(can_compute(one) for one in [*statistics, *(d for _, d in fields(encoding))])


def _roles(encoding: Json) -> dict[int, str]:
    """By id, the definitions that cannot share an embedded column with other uses of it."""
    # Vega-Lite loses a panel's own time units when one of them is also the facet's.
    facets = [one for name, one in fields(encoding) if name in FACETS and "timeUnit" in one]
    return {id(one): "facet" for one in facets} | {id(one): "UTC" for one in time_axes(encoding)}


def raw_rows(encoding: Json, table: Table, series: int) -> Rows:
    """One row for each of the table's. The definitions are changed to use the new names."""
    check_size(
        table.rows * series,
        "points",
        "Add `aggregate: mean` (or sum, count...), use a histogram or heatmap, "
        "or filter or sample the rows in a node. No row is ever left out silently.",
    )
    rows, roles = Rows(), _roles(encoding)
    for user in [*(one for _, one in fields(encoding)), *(d["sort"] for _, d in sorts(encoding))]:
        if "field" in user:
            name = rows.name(user["field"], roles.get(id(user)))
            user["field"] = rows.add(name, table[user["field"]].values)
    return rows


def mentioned_rows(view: Json, table: Table) -> Rows:
    """For Vega-Lite's own transforms: every column that the view names, under its own name."""
    check_size(
        table.rows,
        "rows",
        "With layers, transforms, parameters or conditions, Vega-Lite needs every row: "
        "filter or aggregate them in a SQL or Python node first.",
    )
    texts = [item for _, value in entries(view) for item in listed(value) if isinstance(item, str)]
    text = "\n".join([*texts, *(item.replace("\\", "") for item in texts)])
    rows = Rows()
    for name in table.names:
        if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            rows.add(name, table[name].values)
    if not rows.columns:  # a count needs rows, even with no columns
        rows.add("row", pd.Series(range(table.rows)))
    return rows


def group_rows(keys: list[tuple[str, Json]], table: Table) -> tuple[Rows, Numbers]:
    """One row for each combination of the keys, and the number of each row's group.

    Bins and time units stay in the definitions, since applying them again changes nothing.
    """
    rows = Rows()
    values: dict[str, pd.Series[Any]] = {}
    names, roles = [], _roles(dict(keys))
    for channel, key in keys:
        if "bin" in key:
            key["bin"] = settle_bins(key["bin"], channel, table[key["field"]])
        name = rows.name(key["field"], key.get("bin"), key.get("timeUnit"), roles.get(id(key)))
        names.append(name)
        if name not in values:
            values[name] = group_key(channel, key, table)
    numbers = group_numbers(list(values.values()), table.rows)
    firsts = first_rows(numbers)
    check_size(
        len(firsts),
        "groups",
        "Group by fewer values, as in `x: yearmonth(day)` or `x: bin(price)`, or filter the rows.",
    )
    for (_, key), name in zip(keys, names, strict=True):
        key["field"] = rows.add(name, values[name].take(firsts))
        if isinstance(sort := key.get("sort"), dict):
            # A category's rank comes from all of its rows, not from the results for its groups.
            column = table[sort["field"]] if "field" in sort else None
            if column and sort["op"] not in (*COUNTS, "min", "max"):
                require_numbers(column, f"Sorting by `{sort['op']}`")
            categories = group_numbers([values[name]], table.rows)
            ranks = aggregate(sort["op"], column, categories).rank(method="dense")
            rank = rows.name(f"rank of {name}", dict(sort))
            sort.update(field=rows.add(rank, ranks.take(categories[firsts])), op="min")
    return rows, numbers


def summary_rows(encoding: Json, table: Table) -> Rows:
    """One row for each mark. Each definition keeps an aggregate that leaves one value as it is."""
    keys = [(channel, one) for channel, one in fields(encoding) if "aggregate" not in one]
    amounts = [one for _, one in fields(encoding) if "aggregate" in one]
    roles = _roles(encoding)
    rows, numbers = group_rows(keys, table)
    for amount in amounts:
        operation, source = amount["aggregate"], amount.get("field")
        wanted = "count" if operation == "count" else f"{operation} of {source}"
        name = rows.name(wanted, "amount", roles.get(id(amount)))
        if name not in rows.columns:
            rows.add(name, aggregate(operation, None if source is None else table[source], numbers))
        amount.update(field=name, aggregate="sum" if operation in (*COUNTS, "sum") else "max")
    return rows

"""Any other DB-API connection."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

import pyarrow as pa

from canvasdag.errors import BodyError
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.parameters import placeholders
from canvasdag.kinds.sql.remote.driver import Driver, Request
from canvasdag.kinds.sql.remote.postgres import ARRAY_TESTS, read_only_transaction
from canvasdag.kinds.sql.stopping import stoppable
from canvasdag.kinds.sql.text import Edit, Rewritten

_MARKS = {"qmark": "?", "format": "%s", "pyformat": "%(p{})s", "named": ":p{}", "numeric": ":{}"}


class DbApi(Driver):
    def __init__(self, connection: Any, context: RunContext, dialect: str, pooled: bool) -> None:
        super().__init__(connection, context)
        self.dialect, self._pooled = dialect, pooled
        self.text_order = '"C"' if dialect == "postgresql" else None

    def quote(self, name: str) -> str:
        if self.dialect in ("mysql", "mariadb"):
            return "`" + name.replace("`", "``") + "`"
        return super().quote(name)

    def fetch(self, request: Request) -> pa.Table:
        module = _module_of(self.connection)
        text, values = _with_placeholders(request, module.paramstyle, self.dialect)
        cancel = getattr(self.connection, "cancel", lambda: None)
        try:
            with self._read_only(), stoppable(self.context, cancel):
                return self.read_rows(self.connection.cursor(), text, values)
        except module.Error as error:
            message = str(error).strip()
        raise BodyError(message)

    def _read_only(self) -> AbstractContextManager[None]:
        if self.dialect == "postgresql":
            return read_only_transaction(self.connection)
        # On the user's own connection, this would commit what they have begun.
        if self.dialect in ("mysql", "mariadb") and self._pooled:
            return self._mysql_read_only()
        return nullcontext()

    @contextmanager
    def _mysql_read_only(self) -> Iterator[None]:
        with closing(self.connection.cursor()) as cursor:
            cursor.execute("start transaction read only")
        try:
            yield
        finally:
            self.connection.rollback()


def _module_of(connection: object) -> Any:
    """The driver's module, which holds its `paramstyle` and its `Error`."""
    for class_ in type(connection).__mro__:
        parts = class_.__module__.split(".")
        for length in range(len(parts), 0, -1):
            module = sys.modules.get(".".join(parts[:length]))
            if getattr(module, "paramstyle", None) in _MARKS and hasattr(module, "Error"):
                return module
    raise BodyError("This connection's driver does not say how it binds parameters. Use a URL.")


def _with_placeholders(request: Request, style: str, dialect: str) -> tuple[str, object]:
    body = request.body
    values: dict[str, object] = {}

    def bind(name: str, value: object) -> str:
        values[f"p{len(values) + 1}"] = value
        return _MARKS[style].format(len(values))

    def bind_list(operator: str, name: str, items: list[object]) -> str | None:
        needs_array = dialect == "postgresql" and not items
        return f"{ARRAY_TESTS[operator]}({bind(name, items)})" if needs_array else None

    edits = [*request.trimmed, *placeholders(body.uses, request.values, bind, bind_list)]
    if "format" in style and values:
        edits += [Edit(n, n + 1, "%%") for n, sign in enumerate(body.code) if sign == "%"]
    text = Rewritten(body.code, edits).text
    if "format" in style and not values:
        return text, None
    return text, values if style in ("named", "pyformat") else tuple(values.values())

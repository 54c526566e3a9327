"""A Python node's private globals, which fall back on the notebook and record doing so."""

import builtins
import sys
from collections.abc import Collection, Iterator
from typing import Any

from canvasdag.errors import UnknownNameError
from canvasdag.kinds.protocol import RunContext

_ABSENT = object()


class _Outside:
    """The notebook's names, for as long as the run lasts."""

    def __init__(self, context: RunContext) -> None:
        self.context: RunContext | None = context
        self.given: dict[str, object] = {}

    def get(self, name: object) -> object:
        if not isinstance(name, str) or name.startswith("__") or self.context is None:
            return _ABSENT
        if name not in self.given:
            try:
                self.given[name] = self.context.value(name)
            except UnknownNameError:
                self.given[name] = _ABSENT
        return self.given[name]


class _Fallback(dict[str, object]):
    """Asks the notebook for names that it lacks."""

    __slots__ = ("outside",)
    outside: _Outside

    def __missing__(self, name: str) -> object:
        if (value := self.outside.get(name)) is _ABSENT:
            raise KeyError(name)
        return value


class _Globals(_Fallback):
    """For code that looks at its globals as a dict, as `globals()` and `df.query` do."""

    __slots__ = ()

    def __contains__(self, name: object) -> bool:
        if super().__contains__(name):
            return True
        # pandas probes its ChainMap of scopes for every column name in a query, and uses none.
        is_probe = sys._getframe(1).f_globals.get("__name__") == "collections"
        return not is_probe and self.outside.get(name) is not _ABSENT

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def copy(self) -> "_Globals":
        copied = type(self)(dict.items(self))
        copied.outside = self.outside
        return copied


class _Listing(_Globals):
    """For code that calls `globals()` and may go through all of it."""

    __slots__ = ()

    def _take_all(self) -> None:
        if context := self.outside.context:
            for name in context.list_names():
                if not dict.__contains__(self, name) and name in self:
                    self[name] = self[name]

    def __iter__(self) -> Iterator[str]:
        self._take_all()
        return iter(list(super().__iter__()))

    def keys(self) -> Any:
        self._take_all()
        return dict(super().items()).keys()

    def values(self) -> Any:
        self._take_all()
        return dict(super().items()).values()

    def items(self) -> Any:
        self._take_all()
        return dict(super().items()).items()


class Namespace:
    """Globals for one run."""

    def __init__(self, context: RunContext, *, lists: bool, plain: bool) -> None:
        """A `plain` dict is several times faster in loops; only its builtins fall back."""
        self._outside = _Outside(context)
        fallback = _Fallback(vars(builtins))
        fallback.outside = self._outside
        for name in context.defined(fallback):
            if not name.startswith("__"):
                del fallback[name]
        self.globals: dict[str, object] = {} if plain else _Listing() if lists else _Globals()
        if isinstance(self.globals, _Fallback):
            self.globals.outside = self._outside
        self.globals.update(__name__="__main__", __builtins__=fallback)

    def fill(self, names: Collection[str]) -> None:
        for name in names:
            value = self._outside.get(name)
            if value is _ABSENT:
                value = vars(builtins).get(name, _ABSENT)
            if value is not _ABSENT:
                self.globals[name] = value

    def close(self) -> None:
        """Functions that outlive the run keep these globals, and must not keep the run."""
        self._outside.context = None
        self._outside.given = {}

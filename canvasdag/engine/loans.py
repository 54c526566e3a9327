"""The stored values that one run has been given, and the check that none was written to."""

from collections.abc import Collection

import pandas as pd

from canvasdag.engine.memory import Memory
from canvasdag.store import MissingValueError, Product
from canvasdag.values import (
    Findings,
    Fingerprint,
    SqlTable,
    intact,
    isolate,
    present,
    shares_memory,
)

Loan = tuple[object, Fingerprint, Collection[str] | None]
"""A value in stored form, its fingerprint, and the columns given, if not all."""

_SHAREABLE = (pd.DataFrame, pd.Series, dict, list, tuple)


class Loans:
    def __init__(self, memory: Memory, namespace: dict[str, object], *, deep: bool) -> None:
        self.deep = deep
        """The body gets real copies."""
        self.harmless = False
        """It provably writes to nothing."""
        self.by_name: dict[str, Loan] = {}
        self._memory, self._namespace = memory, namespace
        self._shared: list[Loan] = []
        self._read: list[Loan] = []
        self._alone, self._shares_before, self._verified = True, 0, False

    def begin(self) -> None:
        self._shares_before, self._alone = self._memory.shares, not self._memory.sharers

    def end(self) -> None:
        if self._shared and not self._verified:
            self._memory.distrust()
        self._memory.sharers.discard(self)
        # A run is part of a cycle, which would keep its parents until the next collection.
        self.by_name, self._shared, self._read = {}, [], []

    def borrow(self, name: str, loan: Loan) -> None:
        self.by_name[name] = loan
        if isinstance(loan[0], _SHAREABLE):
            self._read.append(loan)

    def note_view(self, loan: Loan) -> None:
        """The body gets the value as Python code sees it, which may share its buffers."""
        stored, print_, columns = loan
        seen = present(stored)  # which gives a SQL table its `lent`
        lent = stored.lent if isinstance(stored, SqlTable) else None
        if not (self.deep or self.harmless) and shares_memory(seen):
            self._memory.sharers.add(self)
            self._memory.shares += 1
            self._shared.append((*(lent or (stored, print_)), columns))
        elif lent:
            self._read.append((*lent, columns))

    def note_copy(self, stored: object, print_: Fingerprint) -> None:
        """A copy was made of the value, while a run beside this one may have written to it."""
        if isinstance(stored, _SHAREABLE):
            self._read.append((stored, print_, None))
        elif isinstance(stored, SqlTable) and stored.lent:
            self._read.append((*stored.lent, None))

    def take_column(self, product: Product, label: str) -> object | None:
        """A frame of one column of a value, if that is in memory."""
        if not self._memory.holds(product, [label]):
            return None
        try:
            loan = self._memory.get(product, [label]), product.fingerprint, [label]
        except MissingValueError:
            return None
        self.borrow(f"{product.fingerprint.digest} {label}", loan)
        self.note_view(loan)
        return isolate(loan[0], self._namespace, self.deep)

    def known(self) -> list[tuple[object, Fingerprint]]:
        return [(value, print_) for value, print_, _ in self.by_name.values()]

    def are_intact(self) -> bool:
        """Whether no write reached these values, from this run or from one beside it."""
        was_alone = self._alone and self._memory.shares - self._shares_before == len(self._shared)
        exposed = {
            id(loan[0]): loan for loan in [*self._shared, *(() if was_alone else self._read)]
        }
        findings = Findings(self._namespace)
        self._verified = all(
            intact(value, print_, columns, findings) for value, print_, columns in exposed.values()
        )
        return self._verified

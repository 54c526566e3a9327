"""Lets a run keep the columns of its node's last value whose code and operands are unchanged."""

import builtins
import sys
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import pandas as pd

from canvasdag.engine.loans import Loans
from canvasdag.engine.outputs import open_log
from canvasdag.inputs.patches import Member
from canvasdag.inputs.recorder import Recorder
from canvasdag.inputs.variables import Variable
from canvasdag.kinds.protocol import Term
from canvasdag.store import Product, Trace
from canvasdag.values import Fingerprint, digest, fingerprint, project
from canvasdag.values.cells import HOLDERS, is_plain
from canvasdag.values.digests import effort
from canvasdag.values.internals import added_attributes
from canvasdag.values.isolation import is_plain_frame

Known = Collection[tuple[object, Fingerprint]]

SLOW_SECONDS = 0.002
PAYOFF = 5
"""A term is noted if it is slow, and takes this many times as long as digesting for it does."""

_LABEL = "column"
_ITEM_SECONDS = 1e-6
_BUILTINS = ("abs", "bool", "float", "int", "len", "max", "min", "round", "str")
_TOOLS = {id(pd): "pd"} | {id(getattr(builtins, name)): name for name in _BUILTINS}


class Recall:
    """The ColumnMemo of one run."""

    def __init__(self, last: Trace | None, recorder: Recorder, loans: Loans) -> None:
        self._last, self._recorder, self._loans = last, recorder, loans
        self._made: dict[str, tuple[Fingerprint, Hashable]] = {}
        self._prints = 0
        self.kept: list[str] = []
        """The labels of the last value's columns that were not computed again."""

    def find(self, term: Term, operands: Sequence[object]) -> object | None:
        self._prints = _prints()
        last = self._last
        if not (last and any(key.startswith(term.code) for key in last.terms)):
            return None
        key = self._key(term, _narrowed(term, operands)) if self._is_same_world(last) else None
        if key not in last.terms:
            return None
        product, label, name = last.products[last.terms[key][0]], *last.terms[key][1:]
        frame, whole = self._loans.take_column(product, label), product.fingerprint
        if not isinstance(frame, pd.DataFrame) or whole.columns is None:
            return None
        self._made[key] = Fingerprint("", {_LABEL: whole.columns[label]}, whole.rows), name
        self.kept.append(label)
        column: pd.Series[Any] = frame[label]
        column.name = name
        return column

    def keep(self, term: Term, operands: Sequence[object], value: Any, seconds: float) -> None:
        # A warning that it printed would be missing from the next run's outputs.
        if seconds < SLOW_SECONDS or type(value) is not pd.Series or self._prints != _prints():
            return
        operands, made = _narrowed(term, operands), value.to_frame(_LABEL)
        known = self._loans.known()
        if seconds < PAYOFF * sum(_effort(each, known) for each in (*operands, made)):
            return
        is_plain_column = is_plain_frame(value) and type(value.name) in (str, type(None))
        if is_plain_column and (key := self._key(term, operands)):
            self._made[key] = fingerprint(made, known=known), value.name

    def terms_in(self, products: dict[str, Product]) -> dict[str, list[Any]]:
        """For the trace: the terms that came through to the run's values unchanged."""
        if self._recorder.volatile or self._recorder.effects or not self._made:
            return {}
        places = {
            (product.fingerprint.rows, column): [name, label]
            for name, product in products.items()
            for label, column in (product.fingerprint.columns or {}).items()
        }
        return {
            key: [*place, name]
            for key, (made, name) in self._made.items()
            if made.columns and (place := places.get((made.rows, made.columns[_LABEL])))
        }

    def _is_same_world(self, last: Trace) -> bool:
        """Variables reach a term as its operands. All else that the last run read must hold."""
        now = self._recorder.inputs
        return not self._recorder.volatile and all(
            # A member that the body no longer names is not in this term either.
            now.get(source, seen if isinstance(source, Member) else None) == seen
            for source, seen in last.inputs.items()
            if not isinstance(source, Variable)
        )

    def _key(self, term: Term, operands: Sequence[object]) -> str | None:
        digests = []
        for value in operands:
            if is_plain_frame(value) or is_plain([value], HOLDERS):
                digests.append(fingerprint(value, known=self._loans.known()).digest)
            elif id(value) in _TOOLS:
                digests.append(_TOOLS[id(value)])
            else:
                return None
        return term.code + digest([sys.version, *digests])


def _narrowed(term: Term, operands: Sequence[object]) -> list[object]:
    """The operands, with frames cut down to the columns that the term reads."""
    return [
        _select(value, term.columns[name]) if name in term.columns else value
        for name, value in zip(term.names, operands, strict=True)
    ]


def _select(value: object, labels: Collection[str]) -> object:
    # `df.rate` may be an attribute that someone has set, which a selection would lose.
    if type(value) is pd.DataFrame and value.columns.dtype == "str" and not added_attributes(value):
        return project(value, labels)
    return value


def _effort(value: object, known: Known) -> float:
    if isinstance(value, pd.DataFrame | pd.Series):
        return effort(pd.DataFrame(value), known)
    return len(value) * _ITEM_SECONDS if isinstance(value, tuple | list | dict) else 0.0


def _prints() -> int:
    log = open_log()
    return log.writes if log else 0

"""What code changes in place. The guesses only save reruns, since safety rests on digests."""

import ast
from collections.abc import Collection, Mapping
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from canvasdag.inputs.bytecode import facts_of

_FRAME_MUTATORS = frozenset({"insert", "update", "pop"})
_MUTATORS = _FRAME_MUTATORS | frozenset(
    {"append", "extend", "add", "setdefault", "popitem", "remove", "discard", "clear", "sort"}
    | {"reverse", "appendleft", "popleft", "fit", "fit_transform"}
    | {"difference_update", "intersection_update", "symmetric_difference_update"}
)
_BUFFER_WORDS = frozenset({"at", "setflags", "flags", "copyto", "putmask", "place", "shuffle"})
_BUFFER_VIEWS = frozenset({"array", "values", "codes", "to_numpy", "_values", "_data", "_mgr"})
_BUFFER_KEYWORDS = frozenset({"out", "copy", "copy_X", "overwrite_input", "overwrite_a"})
_RESPECTS_SHARING = frozenset(
    """abs agg aggregate all any assign astype between clip columns concat copy corr count cummax
    cummin cumsum cut describe diff drop drop_duplicates dropna dt duplicated explode fillna
    filter first groupby head idxmax idxmin iloc index isin isna join last loc map mask max mean
    median melt merge min nlargest notna nsmallest nunique pivot pivot_table qcut quantile rank
    rename replace resample reset_index rolling round set_index shift size sort_index sort_values
    std str sum tail to_datetime to_frame to_numeric transform unstack value_counts var
    where""".split()  # noqa: SIM905
)
_CHANGES_NOTHING = frozenset(
    """apply bfill combine_first cumcount cumprod div eq ewm expanding ffill ge get gt interpolate
    isnull le lt mul ne ngroup notnull pct_change sub to_period to_timedelta tz_convert
    tz_localize""".split()  # noqa: SIM905
)
_CHANGING_KEYWORDS = _BUFFER_KEYWORDS | {"inplace", "raw", None}
_PURE_SYNTAX = (
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Call, ast.Lambda),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.List, ast.Tuple, ast.Dict),
    *(ast.JoinedStr, ast.FormattedValue),
)

Changes = set[tuple[str, str]]
"""Names, each with the method that is called on it, or with "" for an assignment into it."""


def changes_in(nodes: list[ast.AST]) -> Changes:
    found = set()
    for node in nodes:
        root: ast.AST
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            root, method = node.value, ""
        elif isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            root, method = node.value, node.attr
        elif isinstance(node, ast.AugAssign):
            root, method = node.target, ""
        else:
            continue
        while isinstance(root, ast.Subscript | ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name):
            found.add((root.id, method))
    return found


def changed_variables(changes: Changes, namespace: Mapping[str, object]) -> set[str]:
    """Leaves out what only looks like a change, such as `np.sort(x)` and `df.add(1)`."""

    def is_change(value: object, method: str) -> bool:
        if isinstance(value, ModuleType | type):
            return False
        is_frame = type(value).__module__.startswith(("pandas", "polars"))
        return not (is_frame and method and method not in _FRAME_MUTATORS)

    return {name for name, method in changes if is_change(namespace.get(name), method)}


def changed_by_helper(helper: object, namespace: Mapping[str, object]) -> set[str]:
    """The notebook's variables that this value, if it is a function, seems to change."""
    if not isinstance(helper, FunctionType) or helper.__globals__ is not namespace:
        return set()
    return changed_variables(_changes_in_code(helper.__code__), namespace)


@lru_cache(maxsize=4096)
def _changes_in_code(code: CodeType) -> Changes:
    facts = facts_of(code)
    found = {(name, "") for name in facts.stores}
    for steps in facts.instructions:
        for load, second, third in zip(steps, steps[1:], steps[2:], strict=False):
            if load.opname != "LOAD_GLOBAL":
                continue
            if second.opname in ("LOAD_METHOD", "LOAD_ATTR") and second.argval in _MUTATORS:
                found.add((load.argval, second.argval))
            elif second.opname in ("STORE_ATTR", "COPY") or third.opname in (
                "STORE_SUBSCR",
                "COPY",
            ):
                found.add((load.argval, ""))
    return found


def may_write_through(words: frozenset[str], nodes: list[ast.AST]) -> bool:
    if not words.isdisjoint(_BUFFER_WORDS):
        return True
    takes_view = not words.isdisjoint(_BUFFER_VIEWS)
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in _BUFFER_KEYWORDS:
            return True
        if takes_view and isinstance(node, ast.AugAssign):
            return True
        if takes_view and isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            is_column = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
            if not is_column:
                return True
    return False


def stays_within_pandas(nodes: list[ast.AST], also: Collection[str] = ()) -> bool:
    """Proves that code, given only frames, `pd` and scalars, changes no buffer and no cell.

    It assigns into nothing, imports nothing and leaves no function behind. Of the attributes that
    pandas has it uses only ones that respect copy-on-write. Any other can only be a column, or a
    method of a cell.
    """
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    arguments = {part for call in calls for part in (*call.args, *(k.value for k in call.keywords))}
    for node in nodes:
        if isinstance(node, ast.Lambda | ast.GeneratorExp) and node not in arguments:
            return False
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return False
        if isinstance(node, ast.stmt) and not isinstance(node, ast.Expr | ast.Assign):
            return False
        if isinstance(node, ast.Attribute) and node.attr not in _RESPECTS_SHARING:
            kinds = (pd, pd.DataFrame, pd.Series, pd.Index, DataFrameGroupBy, np.ndarray)
            is_pandas = node.attr[0] == "_" or any(hasattr(kind, node.attr) for kind in kinds)
            if node.attr in _MUTATORS or (is_pandas and node.attr not in also):
                return False
    return True


def is_pure(nodes: list[ast.AST]) -> bool:
    """Proves that an expression, given only frames, `pd` and plain data, changes none of them."""
    return stays_within_pandas(nodes, _CHANGES_NOTHING) and not any(
        (isinstance(node, ast.expr) and not isinstance(node, _PURE_SYNTAX))
        or (isinstance(node, ast.keyword) and node.arg in _CHANGING_KEYWORDS)
        for node in nodes
    )

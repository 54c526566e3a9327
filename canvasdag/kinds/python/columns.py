"""Proves which columns of a frame a body uses. Anything not listed here depends on them all.

The run is handed only those columns, so a flaw in a proof fails loudly and cannot go stale.
"""

import ast
from collections.abc import Collection, Iterable, Mapping
from functools import cache

import pandas as pd

from canvasdag.inputs.reach import AT_WORD, WORD

_MASK_METHODS = frozenset(
    {"isin", "between", "isna", "notna", "isnull", "notnull", "duplicated", "contains", "match"}
    | {"startswith", "endswith", "fullmatch", "eq", "ne", "lt", "le", "gt", "ge"}
)
# Methods that keep all columns, with the position and keyword of the labels that they read.
_ROW_METHODS: dict[str, tuple[int, str] | None] = {
    "copy": None,
    "head": None,
    "tail": None,
    "sort_index": None,
    "set_index": (0, "keys"),
    "sort_values": (0, "by"),
    "drop_duplicates": (0, "subset"),
    "dropna": (9, "subset"),
    "nlargest": (1, "columns"),
    "nsmallest": (1, "columns"),
}
_GROUP_OPTIONS = frozenset({"as_index", "sort", "observed", "dropna", "group_keys"})


class _UnprovenError(Exception):
    pass


def used_columns(
    nodes: list[ast.AST], names: Iterable[str], outputs: Collection[str]
) -> dict[str, frozenset[str]]:
    """For each name whose every use is of a known form: the labels that those uses read."""
    body = _Body(nodes, outputs)
    found = {}
    for name in names:
        try:
            if labels := body.labels_of(name):
                found[name] = frozenset(labels | body.keyword_labels)
        except _UnprovenError:
            continue
    return found


class _Body:
    def __init__(self, nodes: list[ast.AST], outputs: Collection[str]) -> None:
        self._outputs = outputs
        self._parents: dict[ast.AST, ast.AST] = {}
        self._loads: dict[str, list[ast.Name]] = {}
        self._stores: dict[str, list[ast.AST]] = {}
        self._labels: set[str] = set()
        self._frames: list[str] = []
        self.keyword_labels: set[str] = set()
        """Such as `on="day"`, with which a selection from a groupby reaches other columns."""
        for node in nodes:
            if isinstance(node, ast.Name):
                uses = self._loads if isinstance(node.ctx, ast.Load) else self._stores
                uses.setdefault(node.id, []).append(node)
                continue
            self._parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, ast.arg):
                self._stores.setdefault(node.arg, []).append(node)
            elif isinstance(node, ast.keyword) and node.arg in ("on", "times"):
                self.keyword_labels.update(_constants(node.value) or ())

    def labels_of(self, name: str) -> set[str]:
        self._labels, self._frames = set(), [name]
        for frame in self._frames:  # grows with the variables that a selection of rows is put in
            if frame in self._outputs:
                raise _UnprovenError
            if any(
                isinstance(self._parents.get(s), ast.AugAssign) for s in self._stores.get(frame, ())
            ):
                raise _UnprovenError
            for use in self._loads.get(frame, ()):
                node: ast.AST | None = use
                while node is not None:
                    node = self._follow(node)
        return self._labels

    def _follow(self, frame: ast.AST) -> ast.AST | None:
        """Take one step outwards. Returns the next expression that still has all columns."""
        match use := self._parents.get(frame):
            case ast.Subscript(value=value, slice=key) if value is frame:
                if isinstance(use.ctx, ast.Load) and self._is_mask(key):
                    return use
                self._select(key)
                return None
            case ast.Assign(targets=[ast.Name(id=alias)]):
                if alias not in self._frames:
                    self._frames.append(alias)
                return None
            case ast.Call(func=ast.Name(id="len")) if "len" not in self._stores:
                return None
            case ast.Attribute(attr=attribute, ctx=ast.Load()):
                return self._attribute(use, attribute)
        raise _UnprovenError

    def _attribute(self, use: ast.Attribute, attribute: str) -> ast.AST | None:
        outer = self._parents.get(use)
        if not _is_frame_attribute(attribute):
            self._labels.add(attribute)
            return None
        if attribute == "index":
            return None
        match outer:
            case ast.Subscript(slice=key, ctx=ast.Load()) if attribute == "loc":
                if isinstance(key, ast.Tuple) and len(key.elts) == 2:
                    rows, key = key.elts
                    if self._is_mask(rows) or isinstance(rows, ast.Slice):
                        self._select(key)
                        return None
                elif self._is_mask(key):
                    return outer
            case ast.Call(func=func) if func is use:
                return self._call(outer, attribute)
        raise _UnprovenError

    def _call(self, call: ast.Call, method: str) -> ast.AST | None:
        options = {keyword.arg: keyword.value for keyword in call.keywords}
        if None in options or any(isinstance(argument, ast.Starred) for argument in call.args):
            raise _UnprovenError
        if method == "groupby":
            keys = [*call.args, *(v for k, v in options.items() if k not in _GROUP_OPTIONS)]
            if len(keys) == 1 and options.keys() <= _GROUP_OPTIONS | {"by"}:
                for key in keys[0].elts if isinstance(keys[0], ast.List) else keys:
                    if not self._is_derived(key):
                        self._select(key)
                self._grouped(call)
                return None
        elif method == "assign" and all(map(self._is_derived_or_constant, options.values())):
            return call
        elif method == "query" and len(call.args) == 1 and not options:
            self._query(call.args[0])
            return call
        elif method == "reset_index" and not call.args and _is_just_drop(options):
            return call
        elif (
            method == "pivot_table"
            and not call.args
            and _text_of(options.get("values")) is not None
        ):
            for keyword in options.keys() & ("values", "index", "columns"):
                self._select(options[keyword])
            return None
        elif method in _ROW_METHODS and options.keys().isdisjoint({"axis", "inplace"}):
            if place := _ROW_METHODS[method]:
                position, keyword = place
                given = call.args[position] if position < len(call.args) else options.get(keyword)
                self._select(given)
            return call
        raise _UnprovenError

    def _query(self, condition: ast.expr) -> None:
        """Any word may be a column. A variable must come from outside, and is followed there."""
        if (text := _text_of(condition)) is None or "`" in text or not text.isascii():
            raise _UnprovenError
        if any(word in self._stores or word in self._frames for word in AT_WORD.findall(text)):
            raise _UnprovenError
        words = WORD.findall(text)
        if any(word.startswith(("columns", "clevel_")) for word in words):
            raise _UnprovenError
        self._labels.update(words)

    def _grouped(self, groups: ast.Call) -> None:
        use = self._parents.get(groups)
        outer = self._parents.get(use) if use else None
        # What follows a selection must be a method: the groupby itself still has the whole frame.
        is_used_up = (
            isinstance(outer, ast.Attribute) and outer.attr != "obj" and outer.attr[0] != "_"
        )
        match use, outer:
            case ast.Subscript(slice=key), _ if is_used_up:
                self._select(key)
            case ast.Attribute(attr=label), _ if (
                is_used_up and label not in _attributes_of_groups()
            ):
                self._labels.add(label)
            case ast.Attribute(attr="size"), ast.Call():
                pass
            case ast.Attribute(attr="agg" | "aggregate"), ast.Call(args=[ast.Dict(keys=keys)]):
                for label_node in keys:
                    self._select(label_node)
            case ast.Attribute(attr="agg" | "aggregate"), ast.Call(args=[], keywords=[_, *_]):
                for keyword in outer.keywords:
                    self._select(_named_aggregate_column(keyword.value))
            case _:
                raise _UnprovenError

    def _select(self, key: ast.AST | None) -> None:
        if isinstance(key, ast.Name) and len(self._loads[key.id]) == 1:
            key = self._only_value(key)  # a list that nothing else can have changed
        if (labels := _constants(key)) is None:
            raise _UnprovenError
        self._labels.update(labels)

    def _is_mask(self, key: ast.AST | None) -> bool:
        match key:
            case ast.Compare():
                return True
            case ast.UnaryOp(op=ast.Invert()):
                return True
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor()):
                return self._is_mask(key.left) or self._is_mask(key.right)
            case ast.Call(func=ast.Attribute(attr=method)):
                return method in _MASK_METHODS
            case ast.Name():
                return self._is_mask(self._only_value(key))  # always an earlier line, so it ends
        return False

    def _is_derived(self, node: ast.AST) -> bool:
        """Whether it is a Series computed from the frame, and so neither a label nor a function."""
        while not isinstance(node, ast.Name):
            match node:
                case ast.Attribute(attr="name" | "iloc" | "iat" | "at" | "loc" | "item"):
                    return False
                case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Call(func=inner):
                    node = inner
                case ast.BinOp(left=inner) | ast.Compare(left=inner):
                    node = inner
                case _:
                    return False
        return node.id in self._frames

    def _is_derived_or_constant(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Constant | ast.BinOp | ast.Compare) or self._is_derived(node)

    def _only_value(self, name: ast.Name) -> ast.AST | None:
        """What a variable that the body assigns just once, at its top level, is given."""
        stores = self._stores.get(name.id, [])
        assignment = self._parents.get(stores[0]) if len(stores) == 1 else None
        if not isinstance(assignment, ast.Assign) or assignment.lineno >= name.lineno:
            return None
        is_top = isinstance(self._parents.get(assignment), ast.Module)
        return assignment.value if is_top and len(assignment.targets) == 1 else None


def _constants(node: ast.AST | None) -> list[str] | None:
    items = node.elts if isinstance(node, ast.List) else [node]
    labels = [text for text in map(_text_of, items) if text is not None]
    return labels if len(labels) == len(items) else None


def _text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _is_just_drop(options: Mapping[str | None, ast.expr]) -> bool:
    return options.keys() == {"drop"} and getattr(options["drop"], "value", None) is True


def _named_aggregate_column(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Tuple(elts=[column, _]):
            return column
        case ast.Call(func=ast.Attribute(attr="NamedAgg")):
            named = (keyword.value for keyword in node.keywords if keyword.arg == "column")
            return next(named, node.args[0] if node.args else None)
    return None


@cache
def _attributes_of_groups() -> frozenset[str]:
    return frozenset(dir(pd.DataFrame({"": []}).groupby("")))


def _is_frame_attribute(name: str) -> bool:
    """Looked up each time, since libraries register accessors on DataFrame."""
    return name[0] == "_" or any(name in vars(kind) for kind in pd.DataFrame.__mro__)

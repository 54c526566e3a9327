"""Guesses at what a body changes in place. They save reruns; safety rests on digests."""

import ast

_MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "pop", "popitem", "remove"}
    | {"discard", "clear", "sort", "reverse", "appendleft", "popleft", "fit", "fit_transform"}
)
_BUFFER_WORDS = frozenset({"at", "setflags", "flags", "copyto", "putmask", "place", "shuffle"})
_BUFFER_VIEWS = frozenset({"array", "values", "codes", "to_numpy", "_values", "_data", "_mgr"})
_BUFFER_KEYWORDS = frozenset({"out", "copy", "copy_X", "overwrite_input", "overwrite_a"})


def changed_names(nodes: list[ast.AST]) -> set[str]:
    """The names at the root of an item assignment or of a call to a mutating method."""
    roots: list[ast.AST] = []
    for node in nodes:
        if isinstance(node, ast.Subscript | ast.Attribute):
            if not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _MUTATORS:
                roots.append(node.value)
        elif isinstance(node, ast.AugAssign):
            roots.append(node.target)
    found = set()
    for root in roots:
        while isinstance(root, ast.Subscript | ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name):
            found.add(root.id)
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

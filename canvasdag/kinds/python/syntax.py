"""Python code in a form that comments and layout do not change."""

import ast


def normal_form(nodes: list[ast.AST]) -> str:
    """The tree in breadth-first order: unlike ast.dump, it is quick and has no depth limit."""

    def field(value: object) -> object:
        if isinstance(value, list):
            return [field(item) for item in value]
        return () if isinstance(value, ast.AST) else value

    return ascii(
        [
            (type(node).__name__, [field(getattr(node, f)) for f in node._fields if f != "kind"])
            for node in nodes
        ]
    )

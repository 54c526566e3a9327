"""What the text of a cell declares."""

from functools import lru_cache

from IPython.core.error import UsageError

from canvasdag.graph import Declaration
from canvasdag.kernel.arguments import NODE, declaration_in


def declared_by(source: str) -> Declaration | None:
    """None for a plain cell, and for one whose own run would be refused."""
    return _parsed(source) if NODE.prog in source else None


@lru_cache(maxsize=4096)
def _parsed(source: str) -> Declaration | None:
    try:
        return declaration_in(source)
    except UsageError:
        return None

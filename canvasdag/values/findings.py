"""What digesting a value gives and meets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType


class UndigestableError(Exception):
    """A value has no exact digest. The message names the part, as in "a `sqlite3.Connection`"."""


class UnstorableError(Exception):
    """A value cannot be written to disk. The message names the part."""


@dataclass
class Findings:
    """What digesting met. The caller passes one in and reads it afterwards."""

    namespace: dict[str, object] | None = None
    """The notebook's globals. Those that its functions name are left for the caller to follow."""
    opaque: Callable[[object], str | None] | None = None
    """Asked about an object that cannot be digested. Text that it returns stands in for it."""
    functions: list[FunctionType] = field(default_factory=list)
    """Every function that was digested by its code."""
    modules: set[str] = field(default_factory=set)
    """Modules met, and those of the classes and functions that were digested by name."""
    references: set[str] = field(default_factory=set)
    """Dotted names of the classes and functions that were digested by name."""
    widgets: list[object] = field(default_factory=list)
    mutable: bool = False
    """False only if the value is deeply immutable, so that identity proves equality."""
    stateful: bool = False
    """It holds a random generator or an iterator: using it changes it."""
    weight: int = 0
    """The rough cost of digesting it in microseconds, which does not depend on the machine."""


@dataclass(frozen=True)
class Fingerprint:
    """A value's digest and, for a table with unique text labels, the digests of its parts."""

    digest: str
    columns: dict[str, str] | None = None
    """For each label, in order, a digest of the column's type and data."""
    rows: str | None = None
    """A digest of all else that selecting columns keeps, such as the index and attrs."""


def noun_for(value: object) -> str:
    """A value's type as a phrase for messages."""
    kind = type(value)
    module = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    name = f"{module.lstrip('_')}{kind.__qualname__}"
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} `{name}`"

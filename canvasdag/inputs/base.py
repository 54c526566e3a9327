"""The shape that every kind of input shares."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Protocol

MISSING = "missing"
"""The digest of something that does not exist."""


class World(Protocol):
    """The notebook as inputs see it."""

    def variable_digest(self, name: str, columns: Collection[str] | None = None) -> str:
        """The digest of a node's value or of a plain variable, or of some columns of it."""

    def variable_role(self, name: str) -> str:
        """What to call a name in a message: "parent", "helper", "class" or "variable"."""


@dataclass(frozen=True)
class Input:
    """One thing that a run read. A subclass says how to observe it and what to call it.

    Traces store the subclass's name and the key, so both are part of the cache format, and a
    key never holds a secret.
    """

    key: str
    _types: ClassVar[dict[str, type["Input"]]] = {}

    def __init_subclass__(cls) -> None:
        Input._types[cls.__name__] = cls

    def __hash__(self) -> int:
        return hash(self.key)

    @staticmethod
    def restore(type_name: str, key: str) -> "Input":
        """The input that a trace names. Raises KeyError for a type that is not known."""
        return Input._types[type_name](key)

    def observe(self, world: World) -> str:
        """A digest of its state now. Equal digests mean that a run would read the same."""
        raise NotImplementedError

    def describe(self, world: World) -> str:
        """Its name in a sentence, such as "helper `clean`"."""
        return f"`{self.key}`"

    def cost(self) -> int:
        """Roughly the microseconds that observing takes. A costly input is checked on need."""
        return 0

    def covers(self, path: str) -> bool:
        """Whether writing the file at this real path can change this input."""
        return False

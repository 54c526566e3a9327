"""The record of one successful run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from canvasdag.inputs.base import Input
from canvasdag.inputs.reach import NOTHING, Reach
from canvasdag.values import Fingerprint

Output = dict[str, Any]
"""One displayed item: {"data": a JSON-safe MIME bundle, "metadata": {...}}."""


class MissingValueError(Exception):
    """The cache does not have a value, so it must be computed again."""


@dataclass(frozen=True)
class Product:
    """One value that a run gave."""

    fingerprint: Fingerprint
    """Its digest names the value in memory and on disk."""
    summary: str
    """Its shape in words, such as "3 rows × 2 columns"."""
    rows: int | None = None
    reach: Reach = NOTHING
    """What using the value can lead to, such as the globals that its methods read."""
    parts: tuple[str, ...] = ()
    """For a partitioned value, which has no file of its own: the digests of its partitions."""


@dataclass
class Trace:
    """What a run read and what it gave. It can be reused while all its inputs still match."""

    name: str
    key: str
    """A digest of the node's names, normalised code and the options that shape its value."""
    inputs: dict[Input, str]
    """In the order first read."""
    products: dict[str, Product]
    outputs: list[Output] = field(default_factory=list)
    volatile: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    mutated: list[str] = field(default_factory=list)
    """Plain variables that the run changed."""
    folder: str = ""
    """The working folder. It tells apart nodes of one name in different projects."""
    duration: float = 0.0
    finished_at: float = 0.0
    terms: dict[str, list[Any]] = field(default_factory=dict)
    """For each slow expression that became a column: its product, its label and its own name."""


@dataclass(frozen=True)
class Deferred:
    """Stands for a value that is on another machine. The store fetches it when it writes it."""

    product: Product
    size: int
    fetch: Callable[[], object]
    """Raises MissingValueError."""

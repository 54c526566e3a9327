"""The one stream of events, and the snapshots, from which all state is shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    STREAMING = "streaming"
    SUCCESS = "success"
    ERROR = "error"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class NodeView:
    """A node at one moment."""

    name: str
    names: tuple[str, ...]
    kind: str
    description: str
    code: str
    parents: tuple[str, ...]
    state: State
    reason: str
    """Why it is pending, why it runs or ran, why it was reused, or its error in one line."""
    reused: bool = False
    duration: float | None = None
    """Seconds that its latest known run took, also while it is pending or streaming."""
    summary: str = ""
    rows: int | None = None
    progress: str = ""
    """How far its run is, or in `success`, how many of its partitions had to run."""
    volatile: tuple[str, ...] = ()
    finished_at: float | None = None
    """When its value was computed, in seconds since the epoch."""
    notes: tuple[str, ...] = ()
    traceback: str = ""


@dataclass(frozen=True)
class Span:
    """When a node ran, in seconds from the start of its refresh."""

    start: float
    end: float


@dataclass
class Report:
    """What one refresh did. Each list is in the order in which its nodes ended."""

    executed: list[str] = field(default_factory=list)
    """Ran and succeeded."""
    reused: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    """Left pending: behind a failed node, manual, waiting for a name, or cancelled."""
    spans: dict[str, Span] = field(default_factory=dict)
    elapsed: float = 0.0

    def names(self) -> list[str]:
        return [*self.executed, *self.reused, *self.failed, *self.blocked]

    @property
    def timings(self) -> dict[str, float]:
        """Seconds for each node that ran."""
        return {name: span.end - span.start for name, span in self.spans.items()}


@dataclass(frozen=True)
class NodeChanged:
    """A node's state, reason or progress changed."""

    name: str
    state: State


@dataclass(frozen=True)
class OutputChanged:
    """A running node printed or displayed something."""

    name: str


@dataclass(frozen=True)
class GraphChanged:
    """This node was added, declared again, removed or given other parents."""

    name: str


@dataclass(frozen=True, eq=False)
class RefreshStarted:
    names: tuple[str, ...]
    """The nodes that it may have to run."""
    report: Report
    """Filled in as the refresh goes on."""


@dataclass(frozen=True, eq=False)
class RefreshEnded:
    report: Report


@dataclass(frozen=True)
class Notice:
    """One line for the user, such as a damaged cache file."""

    text: str


@dataclass(frozen=True)
class Closed:
    """The canvas was closed, and keeps nothing current any more."""


Event = Closed | NodeChanged | OutputChanged | GraphChanged | RefreshStarted | RefreshEnded | Notice
Listener = Callable[[Event], None]
"""Called on any thread while the engine is locked: it should note the event and return."""

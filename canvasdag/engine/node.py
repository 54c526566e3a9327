"""All that the engine knows about one node."""

from dataclasses import dataclass, field

from canvasdag.engine.events import State
from canvasdag.engine.failure import Failure
from canvasdag.engine.outputs import OutputLog
from canvasdag.graph import Declaration
from canvasdag.kinds import Program
from canvasdag.store import Trace


@dataclass(frozen=True)
class Result:
    """A trace, and what is true only of the values that this process made for it."""

    trace: Trace
    obstacles: dict[str, str] = field(default_factory=dict)
    """For each value that has no digest, the part that could not be digested."""
    one_shot: frozenset[str] = frozenset()
    """Values that reading uses up, such as generators."""
    work: str = ""
    """How much had to run, as in "3 of 365 partitions"."""
    kept: tuple[str, ...] = ()
    """The columns that it took from the node's last value."""

    @property
    def storable(self) -> bool:
        return not (self.obstacles or self.one_shot)


@dataclass(eq=False)
class Node:
    declaration: Declaration
    program: Program
    key: str = ""
    tables: dict[str, str] = field(default_factory=dict)
    """What each of the program's table names means now."""

    state: State = State.PENDING
    reason: str = "not run yet"
    reused: bool = False
    progress: str = ""
    blocker: str = ""
    """The failed node that keeps it pending."""
    examined: bool = False
    """Whether the rebuilder has had its say since the node last became pending."""

    result: Result | None = None
    """Its value, which is current only in `success`."""
    last: Trace | None = None
    """Its latest successful run, also after a failure."""
    failure: Failure | None = None
    log: OutputLog | None = None
    """The outputs of the run under way, or of the one that failed."""

    asked: bool = False
    """Its cell ran or a refresh covered it, and it has not run for that yet."""
    forced: bool = False
    effects: tuple[str, ...] = ()
    exclusive: bool = False
    """A run found that it needs the calling thread."""
    needs_copies: bool = False
    """A run found a parent's buffers changed."""
    races: int = 0
    """How many runs in a row were repeated because an input changed meanwhile."""
    solo: bool = False
    """A variable changed while it ran beside others, so it runs alone to show who did it."""
    doubted: str = ""
    """The key under which a forced run failed, so that stored runs say nothing any more."""

    learned: set[str] = field(default_factory=set)
    """Names of other nodes' values that it reads through helpers or strings."""
    writers: set[str] = field(default_factory=set)
    """Nodes that write files which it reads."""
    orphaned: set[str] = field(default_factory=set)
    """Names that it reads whose node was removed."""

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def is_manual(self) -> bool:
        chosen = self.declaration.manual
        return bool(self.effects) if chosen is None else chosen

"""What the engine and the kinds of node expect of each other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from canvasdag.graph import Declaration
from canvasdag.inputs.reach import NOTHING, Reach
from canvasdag.inputs.recorder import Recorder


@dataclass(frozen=True)
class Term:
    """An expression that makes a column and changes nothing."""

    code: str
    """A digest of its normal form."""
    names: tuple[str, ...]
    columns: Mapping[str, frozenset[str]]
    """As `Program.columns`."""


class ColumnMemo(Protocol):
    """The columns of a node's last value, by the term and the values of its names."""

    def find(self, term: Term, operands: Sequence[object]) -> object | None:
        """What the term would give. With None, evaluate it and call `keep`."""

    def keep(self, term: Term, operands: Sequence[object], value: object, seconds: float) -> None:
        """Note what the term gave, and how long that took."""


class RunContext(Protocol):
    """A running node's way to its inputs and its cell.

    Reading a name records it as an input. Any method may end the run early by raising a
    BaseException that is not an Exception, which must be let through.
    """

    recorder: Recorder

    def find_table(self, written: str) -> str | None:
        """The node or variable that a table name means: exact spelling first, then any case."""

    def value(self, name: str) -> object:
        """A node's or variable's value, as Python code sees it. Raises UnknownNameError."""

    def borrow(self, name: str) -> object:
        """Like `value`, but in stored form (a SQL result is a SqlTable) and never copied.

        The caller must not change it.
        """

    def all_columns(self, name: str) -> list[str]:
        """For error messages: a parent's columns, with those that `Program.columns` left out."""

    def known_names(self) -> Collection[str]:
        """The names of all nodes and variables. It records nothing."""

    def defined(self, names: Mapping[str, object]) -> Collection[str]:
        """Which of these keys are nodes or variables. It records nothing."""

    def list_names(self) -> Collection[str]:
        """All names that the node may read, for code that goes through its globals."""

    def named_in_strings(self) -> Collection[str]:
        """The nodes and variables that words in the body's strings turned out to name."""

    def remember(self, token: str, compute: Callable[[], object]) -> object:
        """The stored value for a token, which must cover all that `compute` depends on."""

    def previous(self) -> object | None:
        """For --append-on: the last value, in stored form, from this code and these inputs."""

    def column_memo(self) -> ColumnMemo | None:
        """None where keeping columns from run to run cannot pay."""

    def show(self, value: object) -> None:
        """Display a value in the node's cell, now and whenever the result is reused."""

    def progress(self, text: str) -> None:
        """Say how far the run is, as in "120,000 rows"."""

    def on_cancel(self, stop: Callable[[], object]) -> AbstractContextManager[None]:
        """Within the block, a cancel calls `stop` from another thread. It must not block."""


class Program:
    """A compiled body. Compiling raises BodyError or SyntaxError, and reads no data."""

    key: str
    """The code in normal form: equal for bodies that differ only in comments and layout."""
    names: Collection[str] = ()
    """Nodes and variables that it reads by their exact names."""
    tables: Collection[str] = ()
    """Names that it may read as tables, through `RunContext.find_table`."""
    columns: Mapping[str, frozenset[str]] = {}
    """For an entry of `names` or `tables`: the only columns that can affect the result.

    They match in any case and need not exist. The run is then given just those columns (and
    the index), in the parent's order, and is reused when only others change.
    """

    within_pandas: bool = False
    """Whether it provably writes to no buffer, if it reads only frames, `pd` and scalars."""
    writes_through: bool = False
    """Whether it seems to write to buffers behind copy-on-write, and so needs real copies."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration

    def reach(self, namespace: Mapping[str, object]) -> Reach:
        """What running it can lead to, besides `names` and `tables`."""
        return NOTHING

    def changes(self, namespace: Mapping[str, object]) -> Collection[str]:
        """Entries of `names` that it seems to change in place."""
        return ()

    def private_names(self) -> Collection[str]:
        """For error messages: variables that it assigns and does not export."""
        return ()

    def run(self, context: RunContext) -> dict[str, object]:
        """Run on any thread, and return a value for each of the node's names.

        It may be called for several contexts at once. Hooks are off unless it turns them on
        with `recording`, so it reports files and volatility to `context.recorder` itself.
        """
        raise NotImplementedError

"""What running a piece of code, or using a value, can lead to."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from types import CodeType

from canvasdag.inputs import hazards, memos
from canvasdag.inputs.bytecode import facts_of
from canvasdag.inputs.patches import members_named
from canvasdag.values import Findings

WORD = re.compile(r"[^\W\d]\w*")
AT_WORD = re.compile(r"@([^\W\d]\w*)")

LOOKS_UP_NAMES = frozenset(
    {"eval", "exec", "globals", "locals", "vars", "get_ipython", "sql", "execute", "duckdb"}
)
"""Code with one of these words may look up any word of a string as a variable."""
LOOKS_UP_AT_NAMES = frozenset({"query", "eval"})


@dataclass(frozen=True)
class Reach:
    """It is stored in traces, so it holds only names."""

    names: tuple[str, ...] = ()
    """Notebook globals that are read directly, not through the node's own namespace."""
    words: tuple[str, ...] = ()
    """Words in strings, which are inputs if they turn out to be names."""
    modules: tuple[str, ...] = ()
    volatile: tuple[str, ...] = ()
    exclusive: tuple[str, ...] = ()
    """Reasons to run on the calling thread, one node at a time."""
    members: tuple[str, ...] = ()
    """Libraries' functions, which the user's code may have replaced."""

    @staticmethod
    def union(parts: Iterable["Reach"]) -> "Reach":
        distinct = [part for part in parts if part != NOTHING]
        if len(distinct) <= 1:
            return distinct[0] if distinct else NOTHING
        merged = (
            tuple(dict.fromkeys(item for part in distinct for item in getattr(part, field.name)))
            for field in fields(Reach)
        )
        return Reach(*merged)


NOTHING = Reach()


def words_in(strings: Iterable[str], vocabulary: frozenset[str]) -> tuple[str, ...]:
    """The words in these strings that code with this vocabulary may look up as variables."""
    if not vocabulary.isdisjoint(LOOKS_UP_NAMES):
        pattern = WORD
    elif not vocabulary.isdisjoint(LOOKS_UP_AT_NAMES):
        pattern = AT_WORD
    else:
        return ()
    return tuple(dict.fromkeys(word for text in strings for word in pattern.findall(text)))


def reach_of_code(code: CodeType, scope: Mapping[str, object], *, direct: bool) -> Reach:
    """`scope` holds the code's globals; `direct` says that they are the notebook's own."""
    facts = facts_of(code)
    return Reach(
        names=(*facts.loads, *sorted(facts.stores)) if direct else (),
        words=words_in(facts.strings, facts.words),
        modules=tuple(sorted(facts.imports)),
        volatile=hazards.volatile_code(facts, scope),
        exclusive=hazards.exclusive_code(facts),
        members=tuple(members_named(facts, scope)),
    )


def reach_of_value(findings: Findings) -> Reach:
    """The reach of a value, from what digesting it met."""
    if not (findings.functions or findings.modules or findings.stateful):
        return NOTHING
    own = Reach(
        names=memos.discover(findings),
        modules=tuple(sorted(findings.modules - {"builtins", "__main__"})),
        volatile=hazards.volatile_value(findings),
        exclusive=hazards.exclusive_value(findings),
    )
    code = (
        reach_of_code(f.__code__, f.__globals__, direct=f.__globals__ is findings.namespace)
        for f in findings.functions
    )
    return Reach.union([own, *code])

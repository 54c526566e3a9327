"""Fold a graph of objects into one digest, with no recursion."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from canvasdag.values.digesting.hashing import ATOMS, encode, hash_bytes
from canvasdag.values.findings import Findings, UndigestableError, noun_for

Parts = Iterable[object]
"""What a value is made of, starting with a word for its kind."""
Expansion = tuple[bool, Parts]
"""Whether a value is mutable, and its parts."""
Rule = Callable[[Any, "Walk"], Expansion]

_HOLDERS = frozenset({"builtins", "__main__", "collections", "functools", "types", "pandas"})


class RefusedError(Exception):
    """The value being expanded has no exact digest."""


@dataclass(slots=True)
class _Step:
    value: object
    numbered_before: int
    functions_before: int
    parts: Iterator[object]
    tokens: list[bytes] = field(default_factory=list)


class Walk:
    """One digest in the making.

    Mutable objects are numbered as they are met and give that number when met again. This ends
    cycles, and tells `[row, row]` from two equal rows. Immutable ones count by content alone.
    """

    def __init__(self, findings: Findings, rule_for: Callable[[type], Rule]) -> None:
        self.findings = findings
        self.open_frames: list[int] = []
        """Ids of the frames whose cells are being digested."""
        self.looped_frames: set[int] = set()
        self._rule_for = rule_for
        self._rules: dict[type, Rule] = {}

    def aside(self) -> "Walk":
        """A walk for the inner workings of a library, which are of no interest to the caller."""
        return Walk(Findings(self.findings.namespace), self._rule_for)

    def expand(self, value: object) -> Expansion:
        kind = type(value)
        if kind not in self._rules:
            self._rules[kind] = self._rule_for(kind)
        return self._rules[kind](value, self)

    def digest(self, value: object) -> str:
        """A digest that stands alone: it does not depend on what was digested before."""
        return _Fold(self).run(value)


class _Fold:
    def __init__(self, walk: Walk) -> None:
        self.walk = walk
        self.findings = walk.findings
        # Each holds on to its objects, so that no id is used twice.
        self.numbered: dict[int, tuple[object, bytes]] = {}
        self.settled: dict[int, tuple[object, bytes]] = {}
        self.entered: dict[int, int] = {}
        self.stack: list[_Step] = []

    def run(self, value: object) -> str:
        root = _Step(None, 0, 0, iter((value,)))
        self.stack.append(root)
        while not root.tokens:
            try:
                self._advance(self.stack[-1])
            except UndigestableError as error:
                self._stand_in(str(error))
            except MemoryError:
                raise
            except Exception:  # from an object's own code, or a RefusedError
                self._stand_in(noun_for(self.stack[-1].value))
        return hash_bytes(root.tokens[0])

    def _advance(self, step: _Step) -> None:
        tokens = step.tokens
        for part in step.parts:
            if type(part) in ATOMS:
                tokens.append(encode(part))
            elif seen := self.numbered.get(id(part)) or self.settled.get(id(part)):
                tokens.append(seen[1])
            else:
                self._enter(part)
                return
        if len(self.stack) > 1:
            self._leave(step)

    def _enter(self, value: object) -> None:
        count = len(self.numbered)
        step = _Step(value, count, len(self.findings.functions), iter(()))
        self.stack.append(step)
        mutable, parts = self.walk.expand(value)
        step.parts = iter(parts)
        # A frozen object that holds itself would otherwise be entered for ever.
        if mutable or self.entered.get(id(value)) == count:
            self.findings.mutable = True
            self.numbered[id(value)] = value, b"@%d;" % count
        else:
            self.entered[id(value)] = count

    def _leave(self, step: _Step) -> None:
        token = b"#" + hash_bytes(b"".join(step.tokens)).encode()
        self.findings.weight += 2 + len(step.tokens) // 4
        self.entered.pop(id(step.value), None)
        if len(self.numbered) == step.numbered_before:
            self.settled[id(step.value)] = step.value, token
        self.stack.pop()
        self.stack[-1].tokens.append(token)

    def _stand_in(self, noun: str) -> None:
        """Ask the caller about the part that failed, then about each object that holds it."""
        self.findings.mutable = True
        while len(self.stack) > 1:
            step = self.stack.pop()
            self.entered.pop(id(step.value), None)
            text = self.findings.opaque(step.value) if self.findings.opaque else None
            if text is not None:
                while len(self.numbered) > step.numbered_before:
                    self.numbered.popitem()
                self.settled.clear()
                del self.findings.functions[step.functions_before :]
                self.stack[-1].tokens.append(b"?" + encode(text))
                return
            if str(type(step.value).__module__).partition(".")[0] not in _HOLDERS:
                noun = noun_for(step.value)  # users know their engine, not the lock inside it
        raise UndigestableError(noun) from None

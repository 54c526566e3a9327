"""What a code object does, apart from where and how its source was laid out."""

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from canvasdag.values.digesting.hashing import ATOMS, hash_plain

_FILLERS = frozenset({"NOP", "EXTENDED_ARG", "NOT_TAKEN"})
_GOTOS = frozenset({"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"})
_EXITS = frozenset({"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"})
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_GLOBAL_READS = frozenset({"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"})
_EVALUATORS = frozenset({"eval", "exec", "execute", "globals", "query", "sql"})


@lru_cache(maxsize=4096)
def digest_code(code: CodeType) -> str:
    signature = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    variables = code.co_varnames, code.co_cellvars, code.co_freevars
    return hash_plain(code.co_name, signature, variables, _Flow(code).listing())


@lru_cache(maxsize=4096)
def global_names(code: CodeType) -> tuple[str, ...]:
    """The globals that this code may read, with those that it names in text that it evaluates."""
    names: set[str] = set()
    for inner in nested_code(code):
        names.update(i.argval for i in dis.get_instructions(inner) if i.opname in _GLOBAL_READS)
        if _EVALUATORS.intersection(inner.co_names):
            texts = (constant for constant in inner.co_consts if isinstance(constant, str))
            names.update(re.findall(r"\w+", " ".join(texts)))
    return tuple(sorted(names))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return ["code", digest_code(value)]
    if isinstance(value, tuple):
        return tuple(map(_constant, value))
    if isinstance(value, frozenset):
        return ["set", sorted(hash_plain(_constant(item)) for item in value)]
    return value if type(value) in ATOMS else [repr(value)]


class _Flow:
    """Instructions in the order that control reaches them.

    The compiler keeps NOPs and chains of jumps to mark lines, so both are followed, not listed.
    """

    def __init__(self, code: CodeType) -> None:
        self.code = code
        bytecode: Any = dis.Bytecode(code)
        self.instructions: list[dis.Instruction] = list(bytecode)
        self.position = {i.offset: n for n, i in enumerate(self.instructions)}
        self.handlers = {
            offset: entry
            for entry in bytecode.exception_entries
            for offset in range(entry.start, entry.end, 2)
        }
        self.order: list[int] = []
        self.labels: dict[int, int] = {}

    def listing(self) -> list[object]:
        self._label(0)
        return [self._describe(position) for position in self.order]  # the order grows meanwhile

    def _label(self, position: int) -> int:
        passed = set()
        while position not in passed:
            passed.add(position)
            instruction = self.instructions[position]
            if instruction.opname in _GOTOS:
                position = self.position[instruction.argval]
            elif instruction.opname in _FILLERS:
                position += 1
        if position not in self.labels:
            self.labels[position] = len(self.order)
            self.order.append(position)
        return self.labels[position]

    def _describe(self, position: int) -> object:
        instruction = self.instructions[position]
        name = instruction.opname
        argument: object = instruction.arg
        if instruction.opcode in _JUMPS:
            name, target = self._threaded(instruction)
            argument = self._label(target)
        elif instruction.opcode in dis.hasconst and instruction.arg is not None:
            argument = _constant(self.code.co_consts[instruction.arg])
        elif instruction.opcode in dis.hasname:
            argument = instruction.argrepr
        ends = name in _EXITS or name in _GOTOS or position + 1 == len(self.instructions)
        if not ends and self.instructions[position + 1].argval == "__firstlineno__":
            name, argument = "LINE", None
        following = None if ends else self._label(position + 1)
        entry = self.handlers.get(instruction.offset)
        handler = entry and (self._label(self.position[entry.target]), entry.depth, entry.lasti)
        return name, argument, following, handler

    def _threaded(self, jump: dis.Instruction) -> tuple[str, int]:
        """Python 3.11 joins the jumps of `a and b or c` only when they are on one line."""
        name, target = jump.opname, self.position[jump.argval]
        while name.endswith("_OR_POP"):
            then = self.instructions[target]
            if then.opname == "EXTENDED_ARG":
                target += 1
            elif not then.opname.endswith("_OR_POP"):
                break
            elif then.opname == name:
                target = self.position[then.argval]
            else:
                name, target = "POP_" + name.removesuffix("_OR_POP"), target + 1
        return re.sub("_FORWARD|_BACKWARD", "", name) if "_IF_" in name else name, target

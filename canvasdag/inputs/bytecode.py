"""What compiled code names: globals, attributes, imports and strings."""

import dis
from functools import cached_property, lru_cache
from types import CodeType, FrameType

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}


class CodeFacts:
    """Facts about a code object and all code nested in it. Costly ones are found on demand."""

    def __init__(self, code: CodeType) -> None:
        self.scopes = [code]
        self.strings: list[str] = []
        for scope in self.scopes:
            constants = list(scope.co_consts)
            for constant in constants:
                if isinstance(constant, str):
                    self.strings.append(constant)
                elif isinstance(constant, CodeType):
                    self.scopes.append(constant)
                elif isinstance(constant, tuple | frozenset):
                    constants.extend(constant)
        self.words = frozenset(name for scope in self.scopes for name in scope.co_names)
        """Every global, attribute and module name in it."""

    @cached_property
    def instructions(self) -> list[list[dis.Instruction]]:
        """One list for each scope."""
        return [
            [step for step in dis.get_instructions(scope) if step.opname != "EXTENDED_ARG"]
            for scope in self.scopes
        ]

    @cached_property
    def loads(self) -> tuple[str, ...]:
        """The globals that it reads."""
        found: dict[str, None] = {}
        for steps in self.instructions:
            class_members = set()
            for step in steps:
                if step.opname == "STORE_NAME":
                    class_members.add(step.argval)
                elif step.opname in _GLOBAL_LOADS and step.argval not in class_members:
                    found[step.argval] = None
        found.pop("__name__", None)  # every class body reads these
        found.pop("__annotations__", None)
        return tuple(found)

    @cached_property
    def attributes(self) -> frozenset[str]:
        return frozenset(
            step.argval
            for steps in self.instructions
            for step in steps
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        )

    @cached_property
    def stores(self) -> frozenset[str]:
        """The globals that it assigns under a `global` statement."""
        return frozenset(
            step.argval
            for steps in self.instructions
            for step in steps
            if step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")
        )

    @cached_property
    def imports(self) -> frozenset[str]:
        """The modules that it imports, as written."""
        if not any(_IMPORT_NAME in scope.co_code[::2] for scope in self.scopes):
            return frozenset()
        return frozenset(
            step.argval
            for steps in self.instructions
            for step in steps
            if step.opcode == _IMPORT_NAME and step.argval
        )


facts_of = lru_cache(maxsize=4096)(CodeFacts)


def arguments_at(frame: FrameType) -> list[object]:
    """The constants, attribute names and variables' values in the call that a frame is making."""
    found = []
    for step in _steps_of_call(frame.f_code, frame.f_lasti):
        if step.opname in _GLOBAL_LOADS:
            found.append(dict.get(frame.f_globals, step.argval))
        elif step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")):
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            found += [frame.f_locals.get(name) for name in names]
        elif step.opname in ("LOAD_CONST", "LOAD_ATTR", "LOAD_METHOD"):
            found.append(step.argval)
    return found


@lru_cache(maxsize=1024)
def _steps_of_call(code: CodeType, offset: int) -> list[dis.Instruction]:
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    start, end = _span(steps[-1])
    return [step for step in steps if start <= _span(step)[1] <= end]


def _span(step: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    line, end_line, column, end_column = step.positions or (0, 0, 0, 0)
    return (line or 0, column or 0), (end_line or 0, end_column or 0)

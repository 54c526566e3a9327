"""The notebook's variables, and the values of nodes, as inputs."""

import builtins
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType, ModuleType

from canvasdag.errors import join_words
from canvasdag.inputs import connections
from canvasdag.inputs.base import MISSING, Input, World
from canvasdag.inputs.reach import NOTHING, Reach, reach_of_value
from canvasdag.inputs.settings import PROCESS
from canvasdag.values import Findings, Fingerprint, UndigestableError, digest, fingerprint

_ABSENT = object()
# IPython's own functions, which every notebook has and which say nothing about a result.
_SHELL_NAMES = frozenset({"get_ipython", "open", "exit", "quit", "display"})


class Variable(Input):
    """A node's value or a plain variable, whichever has the name, or the absence of both."""

    @property
    def name(self) -> str:
        return self.key

    def observe(self, world: World) -> str:
        return world.variable_digest(self.name)

    def describe(self, world: World) -> str:
        return f"{world.variable_role(self.name)} `{self.name}`"


class Column(Variable):
    """The columns of a frame that have one label, in any case. The key is JSON."""

    @staticmethod
    def of(name: str, label: str | None) -> "Column":
        """With no label: the rows' index and all else that is not a column."""
        return Column(json.dumps([name, label]))

    @cached_property
    def _parts(self) -> tuple[str, str | None]:
        name, label = json.loads(self.key)
        return name, label

    @property
    def name(self) -> str:
        return self._parts[0]

    @property
    def label(self) -> str | None:
        return self._parts[1]

    def observe(self, world: World) -> str:
        return world.variable_digest(self.name, () if self.label is None else (self.label,))

    def describe(self, world: World) -> str:
        return self.describe_many(self.name, [self.label])

    @staticmethod
    def describe_many(name: str, labels: Collection[str | None]) -> str:
        if None in labels:
            return f"the rows of `{name}`"
        quoted = join_words([f"`{label}`" for label in labels])
        return f"column{'s' * (len(labels) > 1)} {quoted} of `{name}`"


def matching_columns(print_: Fingerprint, labels: Collection[str]) -> list[str]:
    wanted = {label.casefold() for label in labels}
    return [label for label in print_.columns or () if label.casefold() in wanted]


def digest_of_part(print_: Fingerprint, labels: Collection[str] | None) -> str:
    """The digest of a value, of some of its columns, or with no labels, of its rows."""
    if labels is None or print_.columns is None or print_.rows is None:
        return print_.digest
    if not labels:
        return print_.rows
    found = matching_columns(print_, labels)
    return " ".join(f"{label!r}:{print_.columns[label]}" for label in found) or MISSING


@dataclass(frozen=True)
class Look:
    """What one look at a value found."""

    fingerprint: Fingerprint
    reach: Reach = NOTHING
    weight: int = 0
    mutable: bool = False
    obstacle: str = ""
    """What could not be digested. The digest then stands for the object's identity."""
    connections: tuple[object, ...] = ()
    widgets: tuple[object, ...] = ()


def look_at(
    value: object,
    namespace: dict[str, object],
    known: Collection[tuple[object, Fingerprint]] = (),
) -> Look:
    met: list[object] = []
    bound: list[object] = []

    def opaque(part: object) -> str | None:
        if connections.is_thread_bound(part):
            bound.append(part)
        if (text := connections.stand_in(part)) is not None:
            met.append(part)
        return text

    findings = Findings(namespace=namespace, opaque=opaque)
    obstacle = ""
    try:
        print_ = fingerprint(value, findings, known)
    except UndigestableError as error:
        obstacle, print_ = str(error), Fingerprint(digest((PROCESS, id(value))))
    reach = reach_of_value(findings)
    if bound:
        reach = Reach.union([reach, Reach(exclusive=("connection",))])
    mutable = findings.mutable or bool(obstacle)
    return Look(
        print_, reach, findings.weight, mutable, obstacle, tuple(met), tuple(findings.widgets)
    )


class Variables:
    """Looks at plain variables, and remembers each look until told that code has run."""

    def __init__(
        self, namespace: dict[str, object], met_widget: Callable[[str, object], None]
    ) -> None:
        self.namespace, self._met_widget = namespace, met_widget
        self._constant: dict[str, tuple[object, Look]] = {}
        self._recent: dict[str, tuple[object, Look]] = {}
        # For each name, the id of the value last looked at and what the look cost.
        self._weights: dict[str, tuple[int, int]] = {}

    def look(self, name: str) -> Look:
        value = self.namespace.get(name, _ABSENT)
        seen = self._constant.get(name) or self._recent.get(name)
        if seen and seen[0] is value:
            return seen[1]
        if value is _ABSENT or (name in _SHELL_NAMES and _is_from_shell(value)):
            look = Look(Fingerprint(MISSING))
        else:
            look = look_at(value, self.namespace)
        for widget in look.widgets:
            self._met_widget(name, widget)
        self._constant.pop(name, None)
        (self._recent if look.mutable else self._constant)[name] = value, look
        self._weights[name] = id(value), look.weight
        return look

    def forget(self, names: Collection[str] | None = None) -> None:
        """Code has run, so these variables (default: all) may have changed in place."""
        if names is None:
            self._recent = {}
        for name in names or ():
            self._recent.pop(name, None)

    def drop(self, name: str) -> None:
        """No node reads this variable any more, so let go of its value."""
        for known in (self._constant, self._recent, self._weights):
            known.pop(name, None)

    def cost(self, name: str) -> int:
        """Roughly the microseconds that a look would take; 0 for a variable that was rebound."""
        identity, weight = self._weights.get(name, (0, 0))
        if name in self._constant or identity != id(self.namespace.get(name, _ABSENT)):
            return 0
        return weight

    def role(self, name: str) -> str:
        value = self.namespace.get(name, getattr(builtins, name, None))
        if isinstance(value, type):
            return "class"
        if isinstance(value, ModuleType):
            return "module"
        is_helper = isinstance(value, FunctionType) or hasattr(type(value), "cache_info")
        return "helper" if is_helper else "variable"


def _is_from_shell(value: object) -> bool:
    origin = getattr(value, "__module__", None) or ""
    return origin.partition(".")[0] in ("IPython", "ipykernel", "io", "_io")

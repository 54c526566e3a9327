"""One result on its way to disk."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from canvasdag.store.claims import Claim
from canvasdag.store.codec import copy_of
from canvasdag.store.trace import Deferred, Trace
from canvasdag.values import Findings, Fingerprint, SqlTable, intact, shares_memory, size_of

_TRACE_BYTES = 1000


@dataclass(frozen=True)
class Item:
    """One product's value."""

    name: str
    value: object
    fingerprint: Fingerprint

    @property
    def size(self) -> int:
        return self.value.size if isinstance(self.value, Deferred) else size_of(self.value)

    def fetch(self) -> object:
        return self.value.fetch() if isinstance(self.value, Deferred) else self.value

    def is_intact(self, namespace: dict[str, object]) -> bool:
        """Readers share the value's buffers, and one may have written to them."""
        # Only a SQL table's Arrow form is stored, and nobody can write to that. Checking its
        # pandas form would also reset it, and so hide the change from the engine.
        if isinstance(self.value, SqlTable | Deferred) or not shares_memory(self.value):
            return True
        return intact(self.value, self.fingerprint, findings=Findings(namespace))


class Job:
    """A trace as it was when saved, with its values by digest."""

    def __init__(self, trace: Trace, values: Mapping[str, object], claim: Claim | None) -> None:
        self.trace = copy_of(trace)
        self.claim = claim
        self.items = {
            product.fingerprint.digest: Item(name, values[name], product.fingerprint)
            for name, product in trace.products.items()
            if name in values
        }
        shown = (part for output in trace.outputs for part in output.get("data", {}).values())
        self.size = (
            _TRACE_BYTES
            + sum(item.size for item in self.items.values())
            + sum(len(part) for part in shown if isinstance(part, str))
        )
        self.saved_at = time.time_ns()
        self.queued_at = 0.0
        self.attempts = 0
        self.slot = ("slot", trace.name, trace.key)
        self.run = ("run", trace.name, trace.key, frozenset(trace.inputs.items()))
        self.groups: list[Hashable] = [
            self.slot,
            self.run,
            ("place", trace.name, trace.folder),
            *(("value", digest) for digest in self.items),
        ]
        """What the backlog finds it by."""

    def release_claim(self) -> None:
        if self.claim:
            self.claim.release()

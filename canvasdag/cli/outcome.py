"""How a run ended."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

_WORDS = {"error": "failed", "pending": "pending", "streaming": "pending"}


@dataclass
class Outcome:
    nodes: list[dict[str, Any]] = field(default_factory=list)
    """Those that were asked for, as the kernel describes them."""
    error: dict[str, Any] | None = None
    """What stopped the run: a `message`, a `traceback`, and the number of a `cell` or None."""
    signal: int = 0
    seconds: float = 0.0

    def stop(self, message: str, traceback: str = "", cell: int | None = None) -> None:
        self.error = self.error or {"cell": cell, "message": message, "traceback": traceback}

    @property
    def status(self) -> int:
        if self.signal:
            return 128 + self.signal
        return int(self.error is not None or any(n["state"] != "success" for n in self.nodes))

    def counts(self) -> dict[str, int]:
        words = (_WORDS.get(n["state"]) or ("ran" if n["ran"] else "reused") for n in self.nodes)
        counted = Counter(words)
        return {word: counted[word] for word in ("ran", "reused", "failed", "pending")}

    def problems(self) -> list[str]:
        """A paragraph for each, with no traceback twice."""
        error, found = self.error, []
        failed = [node for node in self.nodes if node["state"] == "error"]
        for node in self.nodes:
            if node["state"] == "error":
                found.append(f"Node `{node['name']}` failed:\n{node['traceback']}")
            elif node["state"] != "success":
                found.append(f"Node `{node['name']}` is pending: {node['reason']}")
        if error is not None:
            told = any(node["reason"] in error["traceback"] for node in failed)
            found.append(f"{error['message']}\n{'' if told else error['traceback']}")
        return [text.rstrip() for text in found]

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.status == 0,
            "seconds": round(self.seconds, 3),
            "error": self.error,
            "nodes": self.nodes,
        }

"""The errors that canvasdag raises, and the wording that they share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class CanvasError(Exception):
    """A problem that its message explains in full, so it is shown with no traceback."""


class DeclarationError(CanvasError, ValueError):
    """A node's names or options are not valid."""


class CycleError(DeclarationError):
    """A change would make a node depend on itself."""

    def __init__(self, path: Sequence[str], advice: str = "") -> None:
        super().__init__(list(path), advice)
        self.path = list(path)
        self.advice = advice

    def __str__(self) -> str:
        return f"This would make a cycle: {' -> '.join(self.path)}. {self.advice}".rstrip()


class UnknownNodeError(CanvasError, KeyError):
    """No node has this name."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the sentence in quotes


class UnknownNameError(CanvasError, NameError):
    """A body reads a name that is neither a node nor a variable."""


class NoValueError(CanvasError, NameError):
    """A node was read while it has no current value."""


class BodyError(CanvasError):
    """A node's body is wrong, or cannot work on its inputs."""


class RefreshError(CanvasError):
    """A refresh ended with failed nodes."""


class CacheError(CanvasError):
    """The cache cannot be used as asked."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence to append that names the closest choice, or "" when none is close."""
    folded = {choice.casefold(): choice for choice in choices if choice != word}
    close = get_close_matches(word.casefold(), folded, n=1)
    return f" Did you mean `{folded[close[0]]}`?" if close else ""


def join_words(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 2 else parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return f"{max(1, round(seconds * 1000))} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"

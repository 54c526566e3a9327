"""Tells whether an object stands in two places."""

from typing import Any

import numpy as np


class Identities:
    """It sorts ids, which is several times faster than a set of them."""

    def __init__(self) -> None:
        self._ids: list[np.ndarray] = []

    def __bool__(self) -> bool:
        return bool(self._ids)

    def add(self, items: list[Any]) -> bool:
        """Note these, and say whether they differ from each other."""
        self._ids.append(np.fromiter(map(id, items), np.uintp, len(items)))
        return _all_differ(self._ids[-1])

    def all_differ(self) -> bool:
        return len(self._ids) < 2 or _all_differ(np.concatenate(self._ids))


def _all_differ(numbers: np.ndarray) -> bool:
    numbers.sort()
    return not np.any(numbers[1:] == numbers[:-1])

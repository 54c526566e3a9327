"""The hash function, and the plain values that it takes directly."""

import marshal
from collections.abc import Iterable
from typing import Any

import xxhash

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
BYTES_PER_MICROSECOND = 10_000

Hasher = xxhash.xxh3_128
hash_bytes = xxhash.xxh3_128_hexdigest


def encode(plain: Any) -> bytes:
    """Atoms, and lists and tuples of them, as bytes."""
    return marshal.dumps(plain, 2)  # later versions record which equal objects are shared


def hash_plain(*plain: object) -> str:
    return hash_bytes(encode(plain))


def are_atoms(items: Iterable[object]) -> bool:
    return ATOMS.issuperset(map(type, items))

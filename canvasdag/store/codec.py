"""Traces as bytes, and the numbers that the index finds them by."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import xxhash

from canvasdag.inputs.base import Input
from canvasdag.store.trace import Trace


@dataclass(frozen=True)
class Row:
    """A trace as the index stores it."""

    slot: int
    """Its name and key."""
    place: int
    """Its name and folder."""
    inputs: int
    result: int
    checksum: int
    body: bytes
    digests: frozenset[str]


def checksum(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) - (1 << 63)  # SQLite's integers are signed


def label(*parts: object) -> int:
    """A short stand-in for text, lists and numbers. Whoever looks one up checks what it finds."""
    return checksum(ascii(parts).encode())


def digests_of(trace: Trace) -> list[str]:
    return [product.fingerprint.digest for product in trace.products.values()]


def result_label(trace: Trace) -> int:
    """Tells apart the traces of a slot by what stays the same when the engine updates inputs."""
    return label(digests_of(trace), trace.finished_at)


def copy_of(trace: Trace) -> Trace:
    """A copy with lists and dicts of its own. The items in them are shared."""
    copy = object.__new__(Trace)
    copy.__dict__ = {
        name: value.copy() if isinstance(value, (list, dict)) else value
        for name, value in vars(trace).items()
    }
    return copy


def encode(trace: Trace) -> Row:
    """Fields may hold what JSON can, tuples of one type, and dataclasses of these."""
    inputs = [[type(source).__name__, source.key, seen] for source, seen in trace.inputs.items()]
    body = json.dumps(_as_dict(trace) | {"inputs": inputs}, default=_as_dict).encode()
    return Row(
        slot=label(trace.name, trace.key),
        place=label(trace.name, trace.folder),
        inputs=label(sorted(inputs)),
        result=result_label(trace),
        checksum=checksum(body),
        body=body,
        digests=frozenset(digests_of(trace)),
    )


def decode(body: bytes) -> Trace | None:
    """None if it has a field or a type of input that this program does not know."""
    plain = json.loads(body)
    try:
        plain["inputs"] = {Input.restore(kind, key): seen for kind, key, seen in plain["inputs"]}
        trace: Trace = _restorer(Trace)(plain)
    except (KeyError, TypeError):
        return None
    return trace


def _as_dict(record: Any) -> dict[str, Any]:
    if not is_dataclass(record):
        raise TypeError(f"JSON cannot hold a `{type(record).__name__}`")
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _unchanged(data: Any) -> Any:
    return data


@cache
def _restorer(kind: Any) -> Callable[[Any], Any]:
    """What turns JSON's lists and dicts back into the type that an annotation names."""
    if isinstance(kind, type) and is_dataclass(kind):
        parts = {name: _restorer(hint) for name, hint in get_type_hints(kind).items()}
        return lambda data: kind(**{name: parts[name](part) for name, part in data.items()})
    origin = get_origin(kind)
    members = [member for member in get_args(kind) if member not in (NoneType, ...)]
    inner = _restorer(members[-1]) if members else _unchanged
    if origin is tuple:
        return lambda data: tuple(map(inner, data))
    if inner is _unchanged:
        return _unchanged
    if origin is list:
        return lambda data: list(map(inner, data))
    if origin is dict:
        return lambda data: {key: inner(part) for key, part in data.items()}
    return lambda data: None if data is None else inner(data)

"""Traces as bytes, and the numbers that the index finds them by."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Any

import xxhash

from canvasdag.inputs.base import Input
from canvasdag.store.trace import Product, Trace
from canvasdag.values import Fingerprint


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
    """Every field but `inputs` and `products` must be what JSON can hold."""
    inputs = [[type(source).__name__, source.key, seen] for source, seen in trace.inputs.items()]
    plain = {field.name: getattr(trace, field.name) for field in fields(trace)}
    products = {name: asdict(product) for name, product in trace.products.items()}
    body = json.dumps(plain | {"inputs": inputs, "products": products}).encode()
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
    plain: dict[str, Any] = json.loads(body)
    try:
        plain["inputs"] = {Input.restore(kind, key): seen for kind, key, seen in plain["inputs"]}
        plain["products"] = {
            name: Product(**product | {"fingerprint": Fingerprint(**product["fingerprint"])})
            for name, product in plain["products"].items()
        }
        return Trace(**plain)
    except (KeyError, TypeError):
        return None

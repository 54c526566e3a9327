"""What travels between the kernel and a worker."""

import io
from dataclasses import dataclass, field
from typing import Any

from canvasdag.errors import BodyError
from canvasdag.graph import Declaration
from canvasdag.inputs.base import Input
from canvasdag.inputs.settings import option_groups, pandas_options
from canvasdag.store import Output, Product
from canvasdag.values import UnstorableError
from canvasdag.values.storing import pickles


@dataclass(frozen=True)
class Packed:
    """A value whose functions and classes belong to whichever notebook unpacks it."""

    data: bytes


def pack(value: object, namespace: dict[str, object], what: str) -> Packed:
    try:
        return Packed(pickles.dumps(value, namespace))
    except UnstorableError as error:
        raise BodyError(
            f"{what} cannot be sent between the kernel and a worker: it holds {error}."
        ) from None


def unpack(value: object, namespace: dict[str, object]) -> Any:
    return pickles.load(io.BytesIO(value.data), namespace) if isinstance(value, Packed) else value


@dataclass(frozen=True)
class Parcel:
    """Says what to do with one of a task's arguments."""

    name: str
    digest: str | None
    """For a value that a task made: Dask may have made it again, so it is checked."""
    columns: list[str] | None
    all_columns: list[str]


@dataclass(frozen=True)
class Order:
    token: str
    topic: str
    version: str
    declaration: Declaration
    """Its code is plain Python, since a worker has no IPython."""
    variables: Packed
    parcels: list[Parcel]
    tables: dict[str, str]
    in_strings: list[str]
    known: frozenset[str]
    """Every name that could be sent if the body asks for it."""
    modules: dict[Input, str]
    options: Packed
    surroundings: tuple[str, list[str], dict[str, str]] | None
    """For the kernel's own workers: its working folder, module path and environment."""
    shows: bool
    is_partition: bool


@dataclass
class Reply:
    place: str
    inputs: dict[Input, str] = field(default_factory=dict)
    volatile: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    products: dict[str, Product] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    error: Packed | None = None
    unknown_name: str | None = None
    frames: dict[str, Any] | None = None
    needs: str | None = None
    """A name that the body read and the order did not bring."""
    outdated: str | None = None
    """An argument that is no longer what the kernel thinks it is."""
    mismatches: list[str] = field(default_factory=list)


@dataclass
class Delivery:
    """A task's result, small enough to go to the kernel whole."""

    reply: Reply
    values: dict[str, object] = field(default_factory=dict)


class Stock(Delivery):
    """A task's result whose values stay on the worker until someone needs them."""


def simple_options() -> dict[str, object]:
    """All pandas options by their dotted names."""
    return {
        f"{prefix}{name}": value
        for prefix, group in option_groups(pandas_options())
        for name, value in dict.items(group)
        if not isinstance(value, dict)
    }

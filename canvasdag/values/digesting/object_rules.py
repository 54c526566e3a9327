"""The parts of containers, and of any object that says how to pickle it."""

import copyreg
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from canvasdag.values.definitions import home_module, is_defined_here
from canvasdag.values.digesting.code_rules import by_name, pairs
from canvasdag.values.digesting.hashing import (
    ATOMS,
    BYTES_PER_MICROSECOND,
    are_atoms,
    encode,
    hash_bytes,
    hash_plain,
)
from canvasdag.values.digesting.walk import Expansion, Parts, RefusedError, Rule, Walk

# Attributes that a library fills in on first use, or that hold an address.
_CACHES = {
    "matplotlib": {"_cid_gen", "_isinit", "_lut", "_parents"},
    "numpy": {"_ufunc"},
    "pandas": {"_cache"},
    "pydantic": {"cls_ref"},
    "sklearn": {"_stop_words_id"},
}
_SKETCH_LENGTH = 100


def _flat(tag: str, items: object, count: int, walk: Walk) -> Parts:
    data = encode(items)
    walk.findings.weight += count // 20 + len(data) // BYTES_PER_MICROSECOND
    return f"flat {tag}", hash_bytes(data)


def sequence(tag: str, items: list[object] | tuple[object, ...], walk: Walk) -> Parts:
    return _flat(tag, items, len(items), walk) if are_atoms(items) else (tag, *items)


def _dict(mapping: dict[object, object], walk: Walk) -> Expansion:
    if mapping is walk.findings.namespace:
        raise RefusedError
    if are_atoms(mapping.values()) and are_atoms(mapping):
        return True, _flat("dict", mapping, 2 * len(mapping), walk)
    return True, ("dict", *pairs(mapping))


def _set(items: set[object] | frozenset[object], walk: Walk) -> Expansion:
    if are_atoms(items):
        parts = _flat("set", sorted(map(encode, items)), 8 * len(items), walk)
    else:
        aside = walk.aside()
        parts = sorted(items, key=lambda item: _sketch(item, aside))
        walk.findings.weight += 5 * len(items)
    return isinstance(items, set), ("set", type(items), _attributes(items), *parts)


def _attributes(value: object) -> tuple[object, ...]:
    return tuple(pairs(getattr(value, "__dict__", {})))


def _sketch(value: object, walk: Walk) -> str:
    """A key to put a set in order. A tie can make equal sets differ, but never the reverse."""
    seen: list[object] = []
    queue = [value]
    for part in islice(queue, _SKETCH_LENGTH):
        if type(part) in ATOMS:
            seen.append(part)
        elif isinstance(part, type):
            seen.append(part.__qualname__)
        elif isinstance(part, set | frozenset) and not are_atoms(part):
            seen.append(sorted(hash_plain(i) for i in part if type(i) in ATOMS))
        else:
            try:
                queue.extend(islice(walk.expand(part)[1], _SKETCH_LENGTH))
            except Exception:  # the real walk meets it too, and deals with it
                seen.append(None)
    return hash_plain(seen)


def reduce(value: object) -> str | tuple[Any, ...]:
    reducer: Any = copyreg.dispatch_table.get(type(value))
    # Protocol 5 would hand over buffers in place of bytes.
    recipe: str | tuple[Any, ...] = reducer(value) if reducer else value.__reduce_ex__(4)
    return recipe


def _is_frozen(value: object) -> bool:
    kind = type(value)
    if isinstance(value, (*ATOMS, tuple)):
        return not hasattr(value, "__dict__")
    options = vars(kind).get("__dataclass_params__")
    return options is not None and bool(options.frozen)


def any_object(value: object, walk: Walk) -> Expansion:
    if isinstance(value, Iterator):
        walk.findings.stateful = True
    recipe = reduce(value)
    if isinstance(recipe, str):
        return _global(value, recipe, walk)
    return not _is_frozen(value), _recipe_parts(value, *recipe)


def frozen_object(value: object, walk: Walk) -> Expansion:
    return False, any_object(value, walk)[1]


def _global(value: object, name: str, walk: Walk) -> Expansion:
    module = home_module(value, name)
    if module is None and type(value).__module__ == "typing":  # the notebook's TypeVar or NewType
        return False, ("typing", type(value), name, getattr(value, "__supertype__", None))
    if module is None and (is_defined_here(type(value)) or hasattr(value, "__wrapped__")):
        return True, ("named", type(value), *_attributes(value))
    if module is None:  # such as a ufunc, which does not say where it is from
        pickle.dumps(value)  # fails unless some module has it under this name
    return by_name(module or type(value).__module__, name, walk)


def _recipe_parts(
    value: object,
    build: object,
    arguments: tuple[object, ...],
    state: object = None,
    items: Iterable[object] | None = None,
    entries: Iterable[tuple[object, object]] | None = None,
    setter: object = None,
) -> Iterator[object]:
    kind = type(value)
    yield from ("object", kind, arguments, setter)
    if getattr(build, "__module__", None) != "copyreg":
        yield build
    # With slots, the state is a pair of dicts.
    slotted = type(state) is tuple and len(state) == 2 and type(state[1]) is dict
    caches = _CACHES.get(kind.__module__.partition(".")[0], ())
    for piece in state if slotted and isinstance(state, tuple) else (state,):
        if piece is None or type(piece) is dict:  # merely looking can make an empty __dict__
            yield "attributes"
            yield from pairs({k: v for k, v in (piece or {}).items() if k not in caches})
        else:
            yield from ("state", piece)
    yield None if items is None else tuple(items)
    yield None if entries is None else tuple(part for entry in entries for part in entry)


def _memory(view: memoryview, walk: Walk) -> Expansion:
    return True, ("memoryview", view.format, view.shape, view.tobytes())


def _dict_view(view: Iterable[object], walk: Walk) -> Expansion:
    walk.findings.mutable = True
    return False, (type(view).__name__, tuple(view))


def _mapping_view(view: object, walk: Walk) -> Expansion:
    walk.findings.mutable = True
    return False, ("mappingproxy", *pairs(view))


def _path(path: object, walk: Walk) -> Expansion:
    if not type(path).__module__.startswith("pathlib"):
        return any_object(path, walk)
    return False, ("path", type(path), str(path))


def _logger(logger: Any, walk: Walk) -> Expansion:
    return False, ("logger", type(logger), logger.name)


def _printed(value: object, walk: Walk) -> Expansion:
    return False, ("printed", type(value), repr(value))


EXACT_RULES: dict[type, Rule] = {
    dict: _dict,
    list: lambda items, walk: (True, sequence("list", items, walk)),
    tuple: lambda items, walk: (False, sequence("tuple", items, walk)),
    range: _printed,
    type(...): _printed,
    type(NotImplemented): _printed,
}

RULES: dict[str, Rule] = {
    "builtins.dict_items": _dict_view,
    "builtins.dict_keys": _dict_view,
    "builtins.dict_values": _dict_view,
    "builtins.frozenset": _set,
    "builtins.mappingproxy": _mapping_view,
    "builtins.memoryview": _memory,
    "builtins.set": _set,
    "logging.Logger": _logger,
    "pathlib.PurePath": _path,
}

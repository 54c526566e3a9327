"""Give each reader a view of a value through which it cannot change the original."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from canvasdag.values import internals
from canvasdag.values.cells import HOLDERS, SCALARS, immutable_survey, is_plain, items_of
from canvasdag.values.copying import Copier, copy_flat_cells
from canvasdag.values.definitions import Namespace
from canvasdag.values.digesting import frames
from canvasdag.values.digests import digest, new_walk, try_digest
from canvasdag.values.findings import Findings, Fingerprint, UndigestableError
from canvasdag.values.identities import Identities
from canvasdag.values.internals import ARROW_BACKED
from canvasdag.values.sqltable import SqlTable


def isolate(value: object, namespace: Namespace = None, deep: bool = False) -> object:
    """A reader's own view of a value. With `deep`, it shares nothing that can be written."""
    if type(value) in SCALARS:
        return value
    if is_plain_frame(value):
        return _copy_frame(value, share=not deep)
    if _is_bare_frame(value) and (copy := _copy_with_flat_cells(value)) is not None:
        return copy
    share = not deep and _holds_big_frames(value)
    return Copier(namespace, is_plain_frame, lambda frame: _copy_frame(frame, share)).copy(value)


def lend(value: object, namespace: Namespace = None) -> object:
    """A view for code that provably changes no buffer and no object in a cell."""
    return _copy_frame(value, share=True) if _is_bare_frame(value) else isolate(value, namespace)


def shares_memory(value: object) -> bool:
    """Whether a reader could write through `isolate(value)`, so that `intact` must be asked."""
    if type(value) in SCALARS:
        return False
    if isinstance(value, SqlTable):
        return internals.is_big_shape(*value.arrow.shape)
    if isinstance(value, pd.DataFrame | pd.Series):
        return internals.is_big(value) and is_plain_frame(value)
    if _holds_big_frames(value):
        return True
    if is_plain([value], HOLDERS):
        return False
    # What cannot be copied is shared. That is worth saying only if a change to it can be seen.
    return not Copier(None, is_plain_frame).can_copy(value) and bool(try_digest(value, None))


def intact(
    value: object,
    fingerprint: Fingerprint,
    columns: Collection[str] | None = None,
    findings: Findings | None = None,
) -> bool:
    """Whether a value is as it was, looking only where a reader of `columns` could write.

    `findings` gives the `namespace` and `opaque` that the fingerprint was taken with.
    """
    if isinstance(value, SqlTable):
        lent = value.lent  # for a selection, its fingerprint is that of the whole table
        if lent is None or intact(*lent, value.arrow.column_names if columns is None else columns):
            return True
        value.forget_pandas()
        return False
    try:
        if type(value) is pd.DataFrame and fingerprint.columns is not None:
            return _columns_intact(value, fingerprint, columns, findings or Findings())
        return digest(value, findings) == fingerprint.digest
    except UndigestableError:
        return False


def _columns_intact(
    frame: pd.DataFrame, before: Fingerprint, columns: Collection[str] | None, findings: Findings
) -> bool:
    walk, digests = new_walk(findings), before.columns or {}
    labels = internals.labels_of(frame.columns)
    if columns is None and labels != list(digests):
        return False
    wanted = set(labels if columns is None else columns)
    for label, array in zip(labels, internals.arrays_of(frame), strict=True):
        writable = label in wanted and not isinstance(array, ARROW_BACKED)
        if writable and frames.digest_array(array, walk) != digests.get(label):
            return False
    return frames.digest_rows_of(frame, walk) == before.rows


def _holds_big_frames(value: Any) -> bool:
    """Whether it is a dict, list or tuple of frames and plain data, and some frame is big."""
    if type(value) not in HOLDERS:
        return False
    items = items_of(value)
    if not {pd.DataFrame, pd.Series}.intersection(map(type, items)):
        return False
    tables = [item for item in items if is_plain_frame(item)]
    ids = set(map(id, tables))
    rest = [item for item in items if id(item) not in ids]
    return is_plain(rest, HOLDERS) and any(map(internals.is_big, tables))


def is_plain_frame(value: Any) -> bool:
    """Whether it is a DataFrame or Series that copying its arrays makes independent."""
    return _is_bare_frame(value) and all(
        _has_plain_cells(block.values) for block in internals.blocks_of(value)
    )


def _is_bare_frame(value: Any) -> bool:
    """The same, leaving aside what its columns hold."""
    if type(value) not in (pd.DataFrame, pd.Series) or internals.added_attributes(value):
        return False
    if value.attrs and not is_plain([value.attrs], (*HOLDERS, set)):
        return False
    return all(_has_plain_cells(array) for axis in value.axes for array in _arrays_in(axis))


def _copy_with_flat_cells(frame: Any) -> Any:
    """For cells such as lists of words, on which pickle is ten times slower. Otherwise None."""
    copy, seen = _copy_frame(frame, share=False), Identities()
    for old, new in zip(internals.arrays_of(frame), internals.arrays_of(copy), strict=True):
        if not _has_plain_cells(old):
            if (cells := copy_flat_cells(old, seen)) is None:
                return None
            new[:] = cells
    return copy if seen.all_differ() else None


def _arrays_in(index: pd.Index) -> Iterator[Any]:
    if isinstance(index, pd.MultiIndex):
        yield from map(internals.values_of, index.levels)
    elif not isinstance(index, pd.RangeIndex):
        yield internals.values_of(index)


def _has_plain_cells(array: Any) -> bool:
    if isinstance(array, np.ndarray):
        if array.dtype.kind != "O":
            return not array.dtype.hasobject
        return all(map(immutable_survey, np.atleast_2d(array)))
    if isinstance(array, pd.Categorical):
        return all(map(_has_plain_cells, _arrays_in(array.categories)))
    return isinstance(array, frames.KNOWN_ARRAYS)


def _copy_frame(frame: Any, share: bool) -> Any:
    share = share and internals.is_big(frame)
    copy = frame.copy(deep=not share)
    for block in internals.blocks_of(copy):
        if isinstance(block.values, ARROW_BACKED):
            if share:  # a write replaces the data inside this wrapper
                block.values = block.values.copy()
        elif isinstance(block.values, pd.Categorical) and not share:
            block.values = _own_categories(block.values)
    index = frame.index
    shared_index = share and not isinstance(index, pd.RangeIndex)
    axes = [index.view() if shared_index else _copy_index(index)]
    if frame.ndim == 2:
        axes.insert(0, _copy_index(frame.columns))
    internals.replace_axes(copy, axes)
    return copy


def _copy_index(index: Any) -> Any:
    if isinstance(index, pd.RangeIndex):  # a view would share the array that `.values` keeps
        return pd.RangeIndex.from_range(range(index.start, index.stop, index.step), index.name)
    if isinstance(index, pd.CategoricalIndex):
        return pd.CategoricalIndex(_own_categories(index.array.copy()), name=index.name)
    if isinstance(index, pd.MultiIndex):
        levels = [_copy_index(level) for level in index.levels]
        codes: Any = [codes.copy() for codes in index.codes]
        return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)
    return internals.copy_flat_index(index)


def _own_categories(array: Any) -> Any:
    return internals.with_categories(array, _copy_index(array.categories))

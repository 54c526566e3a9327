"""The parts of objects from libraries, which are known by name and never imported."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from canvasdag.values.digesting import frames
from canvasdag.values.digesting.arrow import digest_arrow, digest_schema, fingerprint_table
from canvasdag.values.digesting.code_rules import pairs
from canvasdag.values.digesting.ndarrays import digest_ndarray
from canvasdag.values.digesting.object_rules import any_object, frozen_object
from canvasdag.values.digesting.walk import Expansion, RefusedError, Rule, Walk

_UNSEEN_TRAITS = frozenset({"comm", "keys", "layout", "log", "msg_id", "outputs", "style"})
_FROZEN = (
    "builtins.slice",
    "datetime.date",
    "datetime.time",
    "datetime.timedelta",
    "datetime.tzinfo",
    "decimal.Decimal",
    "fractions.Fraction",
    "numpy.dtype",
    "pandas.BaseOffset",
    "pandas.ExtensionDtype",
    "pandas.Interval",
    "pandas.NAType",
    "pandas.Period",
    "polars.DataType",
    "re.Pattern",
    "types.GenericAlias",
    "types.UnionType",
    "typing._Final",
    "uuid.UUID",
)
_RANDOM = (
    "numpy.BitGenerator",
    "numpy.Generator",
    "numpy.RandomState",
    "numpy.SeedSequence",
    "random.Random",
)
# Many of these can be pickled, but what they stand for is read later, from a file or a server.
_READ_LATER = (
    "dask.DaskMethodsMixin",
    "dask.Delayed",
    "h5py.HLObject",
    "ibis.Expr",
    "numpy.NpzFile",
    "numpy.memmap",
    "pandas.ExcelFile",
    "pandas.HDFStore",
    "polars.LazyFrame",
    "pyarrow.Dataset",
    "pyarrow.Fragment",
    "pyarrow.ParquetDataset",
    "pyarrow.ParquetFile",
    "pyarrow.Scanner",
    "xarray.BackendArray",
    "zarr.Array",
    "zarr.Group",
)


def _refuse(value: object, walk: Walk) -> Expansion:
    raise RefusedError


def _random(generator: object, walk: Walk) -> Expansion:
    walk.findings.stateful = True
    return any_object(generator, walk)


def _estimator(model: Any, walk: Walk) -> Expansion:
    def parts() -> Iterator[object]:
        stateful = walk.findings.stateful
        yield from any_object(model, walk)[1]
        if isinstance(getattr(model, "random_state", None), int):
            walk.findings.stateful = stateful  # generators left over from fitting are seeded anew

    return True, parts()


def _widget(widget: Any, walk: Walk) -> Expansion:
    walk.findings.widgets.append(widget)
    names = (n for n in widget.trait_names() if n[0] != "_" and n not in _UNSEEN_TRAITS)
    return True, ("widget", type(widget), *pairs({n: getattr(widget, n) for n in sorted(names)}))


def _ndarray(array: np.ndarray, walk: Walk) -> Expansion:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        raise RefusedError
    data = np.asarray(array)
    # A frame's `to_numpy` is in column order, and turning that round costs ten times the hash.
    by_column = data.flags.f_contiguous and not data.flags.c_contiguous
    flat = data.T if by_column else data
    content = flat.ravel().tolist() if data.dtype == object else digest_ndarray(flat, walk)
    extra = getattr(array, "__dict__", {})
    return True, ("ndarray", type(array), data.shape, by_column, content, *pairs(extra))


def _masked_array(array: Any, walk: Walk) -> Expansion:
    mask = np.ma.getmaskarray(array)
    # Asking for the fill value stores it, so a view is asked.
    fill = None if array is np.ma.masked else np.asarray(array.view().fill_value).tolist()
    shown = np.asarray(array.data) if mask.dtype.names else np.asarray(array.data)[~mask]
    return True, ("masked", type(array), shown, mask.copy(), fill, array.hardmask)


def _numpy_scalar(scalar: np.generic, walk: Walk) -> Expansion:
    content = digest_ndarray(np.asarray(scalar), walk)
    return isinstance(scalar, np.void), ("scalar", type(scalar), content)


def _frame(frame: Any, walk: Walk) -> Expansion:
    if id(frame) in walk.open_frames:
        walk.looped_frames.add(id(frame))
        return False, ("enclosing frame", walk.open_frames.index(id(frame)))
    return True, ("frame", frames.fingerprint_frame(frame, walk).digest)


def _index(index: Any, walk: Walk) -> Expansion:
    walk.findings.mutable = True  # but pandas shares and copies an index as it pleases
    return False, ("index", frames.digest_index(index, walk))


def _extension_array(array: Any, walk: Walk) -> Expansion:
    if not isinstance(array, frames.KNOWN_ARRAYS):
        return any_object(array, walk)
    return True, ("array", frames.digest_array(array, walk))


def _arrow_table(table: Any, walk: Walk) -> Expansion:
    return False, (type(table), fingerprint_table(pa.table(table), "arrow", walk.findings).digest)


def _sql_table(table: Any, walk: Walk) -> Expansion:
    return False, ("sql", fingerprint_table(table.arrow, "sql", walk.findings).digest)


def _arrow_array(array: Any, walk: Walk) -> Expansion:
    return False, (type(array), array.type, digest_arrow(array, walk.findings))


def _polars_series(series: Any, walk: Walk) -> Expansion:
    kind = repr(series.dtype)
    content: object
    if "Categorical" in kind or "Object" in kind or "Int128" in kind:
        content = series.to_list()  # codes depend on what else the process has seen
    else:
        content = digest_arrow(series.to_arrow(), walk.findings)
    return True, ("series", type(series), series.name, kind, content)


def _polars_frame(frame: Any, walk: Walk) -> Expansion:
    return True, ("frame", type(frame), frame.height, *frame.get_columns())


def _polars_expression(expression: Any, walk: Walk) -> Expansion:
    plan = expression.meta.serialize(format="json")
    if '"AnonymousFunction"' in plan or '"seed":null' in plan:
        raise RefusedError  # it hides Python code, or draws random numbers
    return False, ("expression", type(expression), plan)


def _zone(zone: Any, walk: Walk) -> Expansion:
    return (False, ("zone", type(zone), zone.key)) if zone.key else any_object(zone, walk)


RULES: dict[str, Rule] = {
    **dict.fromkeys(_FROZEN, frozen_object),
    **dict.fromkeys(_RANDOM, _random),
    **dict.fromkeys(_READ_LATER, _refuse),
    "canvasdag.SqlTable": _sql_table,
    "ipywidgets.Widget": _widget,
    "numpy.MaskedArray": _masked_array,
    "numpy.generic": _numpy_scalar,
    "numpy.ndarray": _ndarray,
    "pandas.DataFrame": _frame,
    "pandas.ExtensionArray": _extension_array,
    "pandas.Index": _index,
    "pandas.Series": _frame,
    "polars.DataFrame": _polars_frame,
    "polars.Expr": _polars_expression,
    "polars.Series": _polars_series,
    "pyarrow.Array": _arrow_array,
    "pyarrow.ChunkedArray": _arrow_array,
    "pyarrow.DataType": lambda v, _: (False, ("type", digest_schema([pa.field("", v)]))),
    "pyarrow.RecordBatch": _arrow_table,
    "pyarrow.Table": _arrow_table,
    "sklearn.BaseEstimator": _estimator,
    "zoneinfo.ZoneInfo": _zone,
}

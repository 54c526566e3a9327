"""Sees polars' reads, writes and samples, which all happen in Rust."""

from collections.abc import Callable
from types import ModuleType

from canvasdag.inputs.hazards import UNSEEDED
from canvasdag.inputs.hooks.arrow import note_use
from canvasdag.inputs.hooks.callers import Call
from canvasdag.inputs.hooks.lookups import provide_in_node
from canvasdag.inputs.hooks.patching import watch
from canvasdag.inputs.hooks.sql import mentions
from canvasdag.inputs.hooks.workers import carrying
from canvasdag.inputs.recorder import Recorder

_FORMATS = "avro csv delta excel iceberg ipc ipc_schema ipc_stream json lance lines ndjson ods"
_FORMATS += " parquet parquet_metadata parquet_schema"


def _named(*verbs: str) -> str:
    return " ".join(f"{verb}_{name}" for verb in verbs for name in _FORMATS.split())


def _read(recorder: Recorder, call: Call) -> None:
    source = call.argument(0, "source")
    for each in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(each, bytes):  # that is the data itself
            note_use(recorder, call, each, writes=False)


def _written(recorder: Recorder, call: Call) -> None:
    target = call.argument(1, "file", "path", "target", "workbook")
    partitioned = getattr(target, "_pl_partition_by", None)
    note_use(recorder, call, getattr(partitioned, "base_path", target), writes=True)


def _sampled(recorder: Recorder, call: Call) -> None:
    if call.kwargs.get("seed") is None:
        recorder.mark_volatile(UNSEEDED)


def _shuffled(recorder: Recorder, call: Call) -> None:
    if call.argument(1, "seed") is None:
        recorder.mark_volatile(UNSEEDED)


def _ranked(recorder: Recorder, call: Call) -> None:
    if call.argument(1, "method") == "random":
        _sampled(recorder, call)


def _queried(recorder: Recorder, call: Call) -> None:
    if "read_" in str(call.argument(1, "query")).lower():
        recorder.mark_volatile("names files in polars' SQL, which cannot be followed")


def _queried_over_variables(recorder: Recorder, call: Call) -> None:
    # polars looks through the locals of every frame, where a helper's globals are not.
    provide_in_node(call.user, mentions(str(call.argument(0, "query"))).tables)


def _function_given(recorder: Recorder, call: Call) -> None:
    """polars calls it from threads of its own."""
    if len(call.args) > 1 and callable(call.args[1]):
        call.args = call.args[0], carrying(recorder, call.args[1]), *call.args[2:]
    elif "function" in call.kwargs:
        call.kwargs["function"] = carrying(recorder, call.kwargs["function"])


def _install(polars: ModuleType) -> None:
    watch(polars, _named("read", "scan"), _read)
    watch(polars.DataFrame, _named("write"), _written)
    watch(polars.LazyFrame, _named("sink"), _written)
    watch(polars.SQLContext, "execute", _queried)
    watch(polars, "sql", _queried_over_variables)
    watch(polars, "map_batches map_groups", _function_given)
    watch(polars.LazyFrame, "map_batches", _function_given)
    lists = type(polars.col("any").list)
    for kind in (polars.DataFrame, polars.LazyFrame, polars.Series, polars.Expr, lists):
        watch(kind, "sample", _sampled)
    watch(polars.Expr, "shuffle", _shuffled)
    watch(polars.Expr, "rank", _ranked)


LIBRARIES: dict[str, Callable[[ModuleType], None]] = {"polars": _install}

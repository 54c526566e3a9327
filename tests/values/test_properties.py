import copy
import datetime as dt
import decimal
import itertools
import uuid
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from canvasdag.values import (
    Findings,
    SqlTable,
    digest,
    fingerprint,
    isolate,
    read_value,
    write_value,
)
from tests.values.support import assert_identical

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

TEXT = st.text("ab\0é", max_size=2)
SMALL = st.integers(-2, 2)
FLOATS = st.sampled_from([0.0, -0.0, 1.5, float("inf"), float("nan")])
TIMES = st.sampled_from([pd.Timestamp("1960-01-01"), pd.Timestamp("2025-06-01 12:00")])
SCALARS = TEXT | SMALL | FLOATS | st.booleans() | st.dates() | st.decimals(-1, 1, places=1)
ITEMS = [
    ("int64", SMALL),
    ("int8", SMALL),
    ("bool", st.booleans()),
    ("float64", FLOATS),
    *((dtype, st.none() | SMALL) for dtype in ("Int64", "int64[pyarrow]", "category", "m8[s]")),
    *((dtype, st.none() | TEXT) for dtype in ("str", "string", "object", "category")),
    *((dtype, st.none() | TIMES) for dtype in ("M8[s]", "M8[ns]", "datetime64[us, Asia/Baku]")),
    ("object", st.none() | SCALARS),
    ("object", st.none() | st.lists(st.none() | TEXT, max_size=2)),
]
ARROW_ITEMS = [
    (pa.int16(), SMALL),
    (pa.bool_(), st.booleans()),
    (pa.string(), TEXT),
    (pa.string_view(), TEXT),
    (pa.binary(3), st.binary(min_size=3, max_size=3)),
    (pa.decimal128(5, 1), st.decimals(-1, 1, places=1)),
    (pa.month_day_nano_interval(), st.tuples(SMALL, SMALL, SMALL)),
    (pa.list_(pa.string()), st.lists(st.none() | TEXT, max_size=2)),
    (pa.list_(pa.int8(), 2), st.lists(SMALL, min_size=2, max_size=2)),
    (pa.struct({"a": pa.int8()}), st.fixed_dictionaries({"a": st.none() | SMALL})),
    (pa.map_(pa.string(), pa.int8()), st.dictionaries(TEXT, SMALL, max_size=2)),
]


def arrays(rows, kinds=ITEMS):
    def of(kind):
        items = st.lists(kind[1], min_size=rows, max_size=rows)
        return items.map(lambda cells: pd.Series(cells, dtype=kind[0]))

    return st.sampled_from(kinds).flatmap(of)


@st.composite
def axes(draw, length):
    levels = draw(st.lists(arrays(length, ITEMS[:-2]), max_size=2))
    if len(levels) == 2:
        return pd.MultiIndex.from_arrays(levels)
    name = draw(st.none() | TEXT)
    return pd.Index(levels[0], name=name) if levels else pd.RangeIndex(length, name=name)


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 3))
    columns = draw(st.lists(arrays(rows), min_size=1, max_size=3))
    frame = pd.concat(columns, axis=1).set_axis(draw(axes(rows)))
    return frame.set_axis(draw(st.just(list("abc")[: len(columns)]) | axes(len(columns))), axis=1)


@st.composite
def arrow_items(draw):
    kind, item = draw(st.sampled_from(ARROW_ITEMS))
    items = draw(st.lists(st.none() | item, max_size=6)) * draw(st.sampled_from([1, 30]))
    return kind, items, draw(item)


def identical(left, right):
    try:
        assert_identical(left, right)
    except AssertionError:
        return False
    return True


@seeded
@given(frames())
def test_a_frame_comes_back_identical_from_a_file_and_from_a_copy(tmp_path_factory, frame):
    path = write_value(frame, tmp_path_factory.getbasetemp() / "frame")
    for other in (read_value(path), isolate(frame)):
        assert_identical(other, frame)
        assert fingerprint(other) == fingerprint(frame)


@seeded
@given(st.lists(arrays(1) | arrays(2), min_size=2, max_size=8))
def test_columns_share_a_digest_exactly_when_they_are_identical(columns):
    for left, right in itertools.combinations([column.to_frame("v") for column in columns], 2):
        assert (digest(left) == digest(right)) == identical(left, right)


LOOK_ALIKES = [
    *(None, pd.NaT, pd.NA, 1, 1.0, True, "1", b"1", np.int64(1), np.int32(1), np.float64(1)),
    *(decimal.Decimal("1"), decimal.Decimal("1.0"), uuid.UUID(int=1), dt.date.min, dt.date.max),
    *(dt.time(1), dt.time(1, fold=1), dt.time(1, tzinfo=dt.UTC), dt.timedelta(1), pd.Timedelta(1)),
    *(dt.datetime(2025, 1, 1, tzinfo=zone) for zone in (None, dt.UTC, zoneinfo.ZoneInfo("UTC"))),
    *(pd.Timestamp("2025-01-01", tz=zone) for zone in (None, "Asia/Baku", "dateutil/Asia/Baku")),
    *(pd.Period("2025"), pd.Interval(0, 1), np.array([1]), np.array([1], object), np.array([[1]])),
]
NESTED = st.recursive(
    st.sampled_from(LOOK_ALIKES).map(copy.copy),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.lists(inner, max_size=2).map(tuple)
        | st.dictionaries(st.sampled_from(["1", 1]), inner)
    ),
    max_leaves=3,
)


def column_of(cells):
    return pd.Series(np.fromiter(cells, object), dtype=object)


@settings(seeded, max_examples=40)
@given(st.lists(st.lists(NESTED, max_size=3), min_size=8, max_size=8))
def test_object_cells_share_a_digest_exactly_when_they_print_alike(columns):
    columns += [[cell] for cell in LOOK_ALIKES] + [copy.deepcopy(cells) for cells in columns]
    pairs = {(repr(cells), digest(column_of(cells))) for cells in columns}
    records = [{"rows": [{"n": n} for n in range(300)] + cells} for cells in columns]
    pairs |= {(repr(value), digest(value)) for value in records}
    assert len(pairs) == len(dict(pairs)) == len({found for _, found in pairs})


def test_long_records_can_change_in_place_and_their_sharing_counts():
    rows, findings = [{"n": n} for n in range(300)], Findings()
    assert digest([rows, rows[0]]) != digest([rows, {"n": 0}], findings)
    assert findings.mutable


def test_dates_count_by_value_but_one_list_in_two_cells_is_not_two_lists():
    days = [dt.date(2025, 1, 1 + n % 3) for n in range(40_000)]
    shared = days[:3] * 13_333 + days[:1]
    assert digest(column_of(days)) == digest(column_of(shared)) != digest(column_of(shared[::-1]))
    assert digest(column_of([*shared, None])) != digest(column_of([*shared, pd.NaT]))
    assert digest(column_of([[]] * 2)) != digest(column_of([[], []]))


@seeded
@given(frames(), st.data())
def test_a_frame_with_one_part_replaced_has_another_digest(frame, data):
    edited = frame.copy()
    edited.isetitem(0, data.draw(arrays(len(frame))).set_axis(frame.index))
    others = [frame.set_axis(data.draw(axes(n)), axis=a) for a, n in enumerate(frame.shape)]
    for other in (edited, *others, frame.iloc[::-1], frame.iloc[:, ::-1]):
        assert identical(other, frame) or digest(other) != digest(frame)


@seeded
@given(arrow_items(), st.integers(0, 9), st.integers(0, 70))
def test_chunks_offsets_and_null_slots_do_not_count(drawn, offset, cut):
    kind, items, filler = drawn
    expected = digest(pa.table([pa.array(items, kind)], ["v"]))
    padded = [filler] * offset + items + [filler]
    plain = pa.array(padded, kind)
    full = pa.array([filler if item is None else item for item in padded], kind)
    own = full.buffers()[1:] if not kind.num_fields else full.buffers()[1 : kind.num_buffers]
    children = (
        [full.field(0) if pa.types.is_struct(kind) else full.values] if kind.num_fields else None
    )
    dirty = pa.Array.from_buffers(kind, len(full), [plain.buffers()[0], *own], children=children)
    for array in (plain, dirty):
        array = array.slice(offset, len(items))
        assert digest(pa.table([pa.chunked_array([array[:cut], array[cut:]])], ["v"])) == expected


@seeded
@given(arrow_items(), st.data())
def test_arrow_columns_that_differ_in_one_item_differ(drawn, data):
    kind, items, other = drawn
    items = items or [None]
    edited = list(items)
    edited[data.draw(st.integers(0, len(items) - 1))] = other
    left, right = pa.array(items, kind), pa.array(edited, kind)
    assert (digest(left) == digest(right)) == left.equals(right)


@seeded
@given(arrow_items())
def test_a_sql_result_comes_back_identical(tmp_path_factory, drawn):
    kind, items, filler = drawn
    table = SqlTable(pa.table([pa.array([filler, *items], kind)[1:]], ["v"]))
    loaded = read_value(write_value(table, tmp_path_factory.getbasetemp() / "table"))
    assert_identical(loaded, table)
    assert fingerprint(loaded) == fingerprint(table)


@settings(seeded, max_examples=20)
@given(st.sampled_from([3, 30_000, 70_000]), st.integers(1, 4))
def test_memory_order_blocks_and_the_bits_of_missing_values_do_not_count(rows, width):
    data = np.random.default_rng(rows).random((rows, width))
    missing = data < 0.3
    signed = np.where(missing, -np.nan, data)
    data[missing] = np.nan
    alike = [
        pd.DataFrame(data, copy=False),
        pd.DataFrame(np.asfortranarray(signed), copy=False),
        pd.concat([pd.Series(column) for column in data.T], axis=1),
    ]
    assert len({digest(frame) for frame in alike}) == 1
    masked = (pd.arrays.IntegerArray(np.where(missing[:, 0], n, 1), missing[:, 0]) for n in (0, 7))
    assert len({digest(pd.Series(array)) for array in masked}) == 1

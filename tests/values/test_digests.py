import collections
import dataclasses
import datetime as dt
import json
import logging
import os
import random
import re
import sqlite3
import subprocess
import sys
import threading
import time
from decimal import Decimal
from pathlib import Path

import duckdb
import ipywidgets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest

from canvasdag.values import Findings, UndigestableError, digest, fingerprint, project
from tests.values.catalogue import VALUES, cells, fitted_forest, sql, trips


def found_in(value, **given):
    findings = Findings(**given)
    digest(value, findings)
    return findings


def test_no_two_values_of_the_catalogue_share_a_digest():
    names = collections.defaultdict(list)
    for name, make in VALUES.items():
        names[digest(make())].append(name)
    assert [alike for alike in names.values() if len(alike) > 1] == []


def test_digests_are_equal_in_processes_with_other_hash_seeds():
    script = (
        "import json; from tests.values.test_definitions import every_digest;"
        "print(json.dumps(every_digest()))"
    )
    results = [
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            check=True,
        )
        for seed in ("1", "2")
    ]
    first, second = (json.loads(result.stdout) for result in results)
    assert first == second
    assert len(first) > len(VALUES)


def test_sharing_counts_for_mutable_objects_only():
    row = [0]
    assert digest([row, row]) != digest([[0], [0]])
    point = dataclasses.make_dataclass("Point", ["x"], frozen=True)
    for make in (lambda: (row, "a" * len(row)), lambda: Decimal(1), lambda: point(1), Path.cwd):
        assert digest([make()] * 2) == digest([make(), make()])


def test_a_change_is_seen_at_any_depth():
    def nest(core):
        for _ in range(20_000):
            core = [core]
        return core

    assert digest(nest(1)) == digest(nest(1)) != digest(nest(2))


def test_shared_tuples_are_digested_once():
    pair = ()
    for _ in range(200):
        pair = pair, pair
    assert found_in(pair).weight < 1_000


def test_cycles_end():
    @dataclasses.dataclass(frozen=True, eq=False)
    class Stop:
        name: str
        near: object = None

    def loops(name):
        items, stop, frame = [name], Stop(name), cells(name, None)
        items.append(items)
        object.__setattr__(stop, "near", stop)
        frame.iloc[:, 0].array[1] = [frame]
        stops = [Stop(f"{name}{n}", set()) for n in range(30)]
        for one in stops:
            one.near.update(stops)
        return [digest(value) for value in (items, stop, frame, stops)]

    assert loops("a") == loops("a")
    assert set(loops("a")).isdisjoint(loops("b"))


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: Path("a/b.csv"), lambda path: (hash(path), path.parts, str(path))),
        (lambda: logging.getLogger("trips"), lambda log: log.debug("hello")),
        (trips, lambda frame: (frame.loc[1, "fare"], frame.index.values, repr(frame))),
        (lambda: trips().groupby("line"), lambda groups: (groups.fare.sum(), groups.groups)),
        (lambda: trips().groupby(["zone", "line"]).fare, lambda groups: list(groups)),
        (lambda: trips().resample("MS", on="start"), lambda months: months.fare.sum()),
        (lambda: trips().fare.rolling(2), lambda window: window.mean()),
        (lambda: pd.offsets.CustomBusinessDay(2), lambda days: (days.freqstr, hash(days))),
        (lambda: pd.CategoricalDtype(["a"]), hash),
        (lambda: np.ma.array([1, 2], mask=[0, 1]), lambda array: array.filled()),
        (lambda: np.vectorize(abs, otypes=[float]), lambda function: function([1])),
        (fitted_forest, lambda model: model.predict(np.eye(4))),
        (lambda: pl.DataFrame({"a": [2, 1]}), lambda frame: frame.sort("a")),
    ],
)
def test_using_a_value_does_not_change_its_digest(make, use):
    value = make()
    before = digest(value)
    use(value)
    assert digest(value) == before == digest(make())


def test_what_reads_a_file_later_has_no_digest(tmp_path):
    path = tmp_path / "trips.parquet"
    trips().to_parquet(path)
    mapped = np.memmap(path, mode="r")
    with duckdb.connect() as connection, path.open("rb") as stream:
        readers = [pl.scan_parquet(path), pyarrow.dataset.dataset(path), stream]
        for reader in [*readers, connection.read_parquet(str(path)), mapped, np.asarray(mapped)]:
            with pytest.raises(UndigestableError):
                digest({"deep": [reader]})


def test_an_expression_that_hides_code_or_chance_has_no_digest():
    for expression in (pl.col("a").map_elements(lambda a: a), pl.col("a").shuffle()):
        with pytest.raises(UndigestableError, match="polars"):
            digest(expression)


def test_the_caller_may_stand_in_for_a_part_or_for_what_holds_it():
    connection = sqlite3.connect(":memory:")
    with pytest.raises(UndigestableError, match=r"^a `sqlite3\.Connection`$"):
        digest({"db": connection})
    connection.close()

    def with_text(text, value, kind):
        return digest([value], Findings(opaque=lambda v: text if isinstance(v, kind) else None))

    for value in (connection, threading.Event()):
        digests = [with_text(text, value, type(value)) for text in "aab"]
        assert digests[0] == digests[1] != digests[2]


def test_findings_name_what_was_met():
    found = found_in([time.time, np.linalg, Decimal(1), dt.datetime.now, trips()])
    assert found.references >= {"time.time", "decimal.Decimal", "datetime.datetime.now"}
    assert found.modules == {"time", "numpy.linalg", "decimal", "datetime"}
    assert found_in(VALUES["index workdays"]()).modules == set()


def test_only_deeply_immutable_values_are_not_mutable():
    fixed = (1, "a", Path("a"), frozenset([2]), re.compile("a"), dt.date.min, np.int8(1), len, np)
    assert not found_in(fixed).mutable
    for value in ([], (1, {}), trips(), np.ones(1), lambda: 1, pd.Index([1]), {1: 2}.keys()):
        assert found_in(value).mutable


def test_generators_and_iterators_are_stateful_but_a_seeded_model_is_not():
    for value in (random.Random(1), [np.random.default_rng(1)], iter([1]), random.Random().random):
        assert found_in(value).stateful
    assert not found_in([fitted_forest(), trips()]).stateful


def test_a_widget_counts_by_what_the_user_sees():
    one, other = (ipywidgets.Dropdown(options=["a", "b"]) for _ in range(2))
    assert digest(one) == digest(other)
    other.value = "b"
    assert digest(one) != digest(other)
    box = ipywidgets.VBox([one])
    assert found_in(box).widgets == [box, one]


@pytest.mark.parametrize("make", [trips, lambda: sql("select 'a' line, 1 as zone, 2.5 fare")])
def test_a_selection_keeps_the_digests_of_its_columns_and_rows(make):
    whole, part = fingerprint(make()), fingerprint(project(make(), {"fare", "line"}))
    assert whole.digest == digest(make()) != part.digest
    assert part.rows == whole.rows
    assert list(part.columns.items()) == [(n, whole.columns[n]) for n in ("line", "fare")]


def test_editing_a_column_changes_only_its_digest_and_editing_the_index_only_the_rows():
    before = fingerprint(trips())
    edited = fingerprint(trips().assign(zone=0))
    assert [n for n in before.columns if before.columns[n] != edited.columns[n]] == ["zone"]
    assert edited.rows == before.rows
    for frame in (trips().set_axis(list("abcde")), trips().rename_axis(columns="k")):
        assert fingerprint(frame).columns == before.columns
        assert fingerprint(frame).rows != before.rows


@pytest.mark.parametrize("name", ["labels repeated", "labels mixed", "subclass", "series"])
def test_columns_are_given_only_where_a_label_picks_one(name):
    assert fingerprint(VALUES[name]()).columns is None


def test_columns_passed_through_from_a_parent_are_not_hashed_again():
    parent = pd.concat([trips()] * 20_000, ignore_index=True)
    parent = parent.assign(kind=parent.line.astype("category"), seats=parent.zone.astype("Int8"))
    known = [(parent, fingerprint(parent))]
    child = parent.rename(columns={"fare": "price"})
    spared = Findings()
    assert fingerprint(child, spared, known) == fingerprint(child)
    assert spared.weight < found_in(child).weight / 10
    for other in (parent.iloc[::-1], parent.shift(), parent.astype({"line": "string"})):
        assert fingerprint(other, None, known) == fingerprint(other)


def test_a_long_object_column_changed_in_place_gets_a_new_digest():
    frame = cells(*map(str, range(5_000)))
    before = digest(frame)
    frame["v"].array[4_321] = "other"
    assert digest(frame) != before
    frame["v"].array[4_321] = str(4_321)
    assert digest(frame) == before

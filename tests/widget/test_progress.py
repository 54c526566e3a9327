from canvasdag.engine.events import RefreshEnded, RefreshStarted, Report
from canvasdag.widget.progress import Progress, Reading, time_left
from tests.widget.graphs import by_name, view

VIEWS = by_name(
    view("a", duration=3),
    view("b", "a", duration=9),
    view("c", "a", duration=3),
    view("d", "c", duration=4),
    view("new"),
)


def test_the_time_left_is_the_longest_remaining_path():
    assert time_left(VIEWS, {"a": 1, "b": 0, "c": 0, "d": 0}, workers=8) == (11, True)


def test_with_one_worker_the_time_left_is_all_the_work():
    assert time_left(VIEWS, {"b": 2, "c": 0, "d": 0}, workers=1) == (14, True)


def test_a_node_that_never_ran_or_overran_makes_it_a_lower_bound():
    assert time_left(VIEWS, {"b": 0, "new": 0}, workers=8) == (9, False)
    assert time_left(VIEWS, {"c": 60, "d": 0}, workers=8) == (4, False)
    assert "1 of 3 · at least 4 s left" in Reading(1, 3, 60, 4, certain=False).html()


def test_overlapping_refreshes_count_each_node_once():
    progress, first, second = Progress(None), Report(executed=["a"]), Report()
    progress.note(RefreshStarted(("a", "b", "c"), first))
    progress.note(RefreshStarted(("c", "d"), second))
    reading = progress.read(VIEWS, workers=8)
    assert (reading.done, reading.total, reading.left) == (1, 4, 9)
    progress.note(RefreshEnded(first))
    progress.note(RefreshEnded(second))
    assert progress.read(VIEWS, workers=8) is None

from canvasdag.engine.events import Report, Span
from canvasdag.widget.timeline import critical_path
from tests.widget.graphs import by_name, view


def report(**spans):
    return Report(executed=list(spans), spans={name: Span(*each) for name, each in spans.items()})


def test_the_critical_path_follows_the_parent_that_ended_last():
    views = by_name(view("a"), view("b", "a"), view("c", "a"), view("d", "bc"), view("e"))
    ran = report(a=(0, 1), b=(1, 2), c=(1, 4), d=(4, 5), e=(0, 4.5))
    assert critical_path(ran, views) == ["a", "c", "d"]


def test_the_critical_path_passes_through_a_reused_node():
    views = by_name(view("a"), view("b", "a"), view("c", "b"))
    assert critical_path(report(a=(0, 1), c=(1, 2)), views) == ["a", "c"]


def test_a_node_that_was_removed_since_is_still_on_the_path():
    assert critical_path(report(gone=(0, 1)), {}) == ["gone"]

"""A refresh as a bar for each node that ran, with its critical path marked."""

from canvasdag.engine.events import Report, State
from canvasdag.errors import counted, duration
from canvasdag.widget.look import COLOURS
from canvasdag.widget.markup import tag
from canvasdag.widget.mirror import Views


def critical_path(report: Report, views: Views) -> list[str]:
    """The node that ended last, after each ancestor that it had to wait for longest."""
    spans = report.spans

    def end(name: str) -> float:
        return spans[name].end

    waited_for: dict[str, str | None] = {}
    for name, view in views.items():
        above = (parent if parent in spans else waited_for.get(parent) for parent in view.parents)
        waited_for[name] = max(filter(None, above), key=end, default=None)
    path = []
    step = max(spans, key=end, default=None)
    while step is not None:
        path.append(step)
        step = waited_for.get(step)
    return path[::-1]


def timeline(report: Report | None, views: Views) -> str:
    if report is None or not report.spans:
        return tag("p.muted", "No node has run yet.")
    path, timings, failed = critical_path(report, views), report.timings, set(report.failed)
    critical, ended = set(path), {*report.executed, *report.reused}
    whole = max(report.elapsed, *(span.end for span in report.spans.values()), 1e-6)
    rows = []
    for name, span in sorted(report.spans.items(), key=lambda item: item[1].start):
        state = State.ERROR if name in failed else State.SUCCESS if name in ended else State.PENDING
        place = f"margin-left:{span.start / whole:.2%};width:{timings[name] / whole:.2%}"
        remarks = {
            duration(timings[name]): True,
            "error": state is State.ERROR,
            "stopped": state is State.PENDING,
            "critical": name in critical,
        }
        rows.append(
            tag(
                "tr.critical" if name in critical else "tr",
                tag("td.name", name),
                tag("td.track", tag("div.bar", style=f"{place};background:{COLOURS[state].line}")),
                tag("td.muted", " · ".join(word for word, holds in remarks.items() if holds)),
            )
        )
    summary = (
        f"{counted(len(rows), 'node')} ran in {duration(whole)}, {len(report.reused):,} reused. "
        f"The critical path took {duration(sum(timings[name] for name in path))}."
    )
    heading = tag("div.heading", tag("b", "Last refresh"), tag("span.muted", summary))
    return tag("div", heading, tag("div.scroll", tag("table.list", *rows)))

"""Status lines and tables. Users' text goes into HTML only through `escape`."""

import re
import time
from collections.abc import Mapping, Sequence
from html import escape

from canvasdag.engine.events import NodeView, Report, State
from canvasdag.engine.explain import headline
from canvasdag.engine.outputs import STDERR
from canvasdag.errors import duration, join_words
from canvasdag.store import Output

_MARKS = {
    State.PENDING: ("○", "var(--jp-warn-color0, #b45309)"),
    State.STREAMING: ("◐", "var(--jp-brand-color1, #2563eb)"),
    State.SUCCESS: ("✓", "var(--jp-success-color1, #15803d)"),
    State.ERROR: ("✗", "var(--jp-error-color1, #dc2626)"),
}
_QUIET = "font-size:12px;color:var(--jp-ui-font-color2, #666)"
_NAMES_LISTED = 8


def moment(timestamp: float) -> str:
    """A time of day, which stays true in a saved notebook, and its age when shown."""
    age = time.time() - timestamp
    units = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
    ago = next((f" ({age // size:.0f} {unit} ago)" for unit, size in units if age >= size), "")
    return f"as of {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(timestamp))}{ago}"


def status_line(view: NodeView, remarks: Sequence[str] = ()) -> Output:
    """The duration stays out of the plain text, which notebook tests compare."""
    mark, colour = _MARKS[view.state]
    lead = f"{', '.join(view.names)} {headline(view)}"
    took = duration(view.duration) if view.state is State.SUCCESS else ""
    when = moment(view.finished_at) if view.volatile and view.finished_at else ""
    rest = [part for part in (view.progress, view.summary, when, *remarks, *view.notes) if part]
    html = _marked_up(" · ".join([lead, *filter(None, [took]), *rest]))
    return _quiet(
        f"{mark} {' · '.join([lead, *rest])}", f'<span style="color:{colour}">{mark}</span> {html}'
    )


def note(text: str) -> Output:
    return _quiet(text, _marked_up(text))


def error(text: str) -> Output:
    return {"data": {"text/plain": text.rstrip(), STDERR: text.rstrip()}, "metadata": {}}


def listed(names: Sequence[str]) -> str:
    shown = list(names[:_NAMES_LISTED])
    if len(names) > _NAMES_LISTED:
        shown.append(f"{len(names) - _NAMES_LISTED} more")
    return join_words(shown)


def summary(report: Report, labels: Mapping[str, str]) -> str:
    """What a refresh did to these labelled nodes, as in "ran A and C; reused D"."""
    groups = (
        ("ran {}", report.executed),
        ("reused {}", report.reused),
        ("{} failed", report.failed),
        ("left {} pending", report.blocked),
    )
    parts = []
    for phrase, members in groups:
        chosen = set(members)
        if names := [label for name, label in labels.items() if name in chosen]:
            parts.append(phrase.format(listed(names)))
    return "; ".join(parts)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], timed: int) -> Output:
    """Column `timed` is left out of the plain text."""
    plain = [[cell for i, cell in enumerate(row) if i != timed] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*plain, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in plain)

    def cells(tag: str, row: Sequence[str]) -> str:
        inner = (f'<{tag} style="text-align:left">{_marked_up(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(inner)}</tr>"

    body = "".join(cells("td", row) for row in rows)
    html = f'<table class="tex2jax_ignore"><thead>{cells("th", header)}</thead>{body}</table>'
    return {"data": {"text/plain": "\n".join(lines), "text/html": html}, "metadata": {}}


def _quiet(text: str, html: str) -> Output:
    html = f'<div class="canvasdag-status tex2jax_ignore" style="{_QUIET}">{html}</div>'
    return {"data": {"text/plain": text, "text/html": html}, "metadata": {}}


def _marked_up(text: str) -> str:
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")

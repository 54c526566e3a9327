"""A canvas with short ways to run one query and look at what came of it."""

import time
from pathlib import Path

import canvasdag
from canvasdag.errors import CanvasError


class Bench:
    def __init__(self):
        self.variables = {"__name__": "__main__"}
        self.canvas = canvasdag.Canvas(namespace=self.variables)
        self._declared = {}

    def set(self, **variables):
        self.variables.update(variables)

    def add(self, name, code, kind="sql", **options):
        self.canvas.add(name, code, kind=kind, **options)
        self._declared[name] = code, kind, options

    def ran(self, *names, **options):
        """Refresh, and return the nodes that ran. None may fail."""
        report = self.canvas.refresh(*names, **options)
        assert not report.failed, self.canvas.view(report.failed[0]).traceback
        return report.executed

    def frame(self, code, **options):
        self.add("q", code, **options)
        self.ran("q")
        return self.canvas["q"]

    def rows(self, code, **options):
        return rows_of(self.frame(code, **options))

    def value(self, name="q"):
        return rows_of(self.canvas[name])

    def error(self, code, **options):
        try:
            self.add("q", code, **options)
        except CanvasError as error:
            return str(error)
        assert self.canvas.refresh("q").failed == ["q"]
        text = self.canvas.view("q").traceback
        assert "Traceback" not in text, text
        return text

    def volatile(self, name="q"):
        return " ".join(self.canvas.view(name).volatile)

    def restart(self):
        self.canvas.close()
        self.canvas = canvasdag.Canvas(namespace=self.variables)
        for name, (code, kind, options) in self._declared.items():
            self.canvas.add(name, code, kind=kind, **options)


def rows_of(frame):
    return [tuple(row) for row in frame.astype(object).where(frame.notna(), None).to_numpy()]


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

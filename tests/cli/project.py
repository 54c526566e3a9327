"""A notebook in a folder of its own, and the real command run on it from another folder."""

import json
import subprocess
import sys
import time

import nbformat
import psutil

LOAD = "%load_ext canvasdag"


def node(header, body):
    return f"%%canvas_node {header}\n{body}"


def tagged(source, *tags):
    return nbformat.v4.new_code_cell(source, metadata={"tags": list(tags)})


def notebook_of(*cells):
    return nbformat.v4.new_notebook(cells=[tagged(c) if isinstance(c, str) else c for c in cells])


def text_of(cell):
    texts = (o.get("text") or o.get("data", {}).get("text/plain") for o in cell.outputs)
    return "\n".join(text.rstrip("\n") for text in texts if text)


def with_verdict(report, ran):
    return sorted(n["name"] for n in report["nodes"] if n["ran"] == ran and n["state"] == "success")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Project:
    def __init__(self, root):
        self.root, self.folder = root, root / "my analysis"
        self.folder.mkdir()
        self.path, self.output = self.folder / "book.ipynb", root / "out.ipynb"
        self._started = []

    def write(self, *cells):
        nbformat.write(notebook_of(LOAD, *cells), self.path)

    def start(self, *arguments, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [sys.executable, "-m", "canvasdag", *map(str, arguments)]
        self._started.append(subprocess.Popen(command, cwd=self.root, encoding="utf-8", **streams))
        return self._started[-1]

    def command(self, *arguments, status=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=240)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def run(self, *options, status=0):
        """`canvasdag run`, which must leave its input as it was."""
        before = self.path.read_bytes(), self.path.stat().st_mtime_ns
        result = self.command("run", self.path.relative_to(self.root), *options, status=status)
        assert (self.path.read_bytes(), self.path.stat().st_mtime_ns) == before
        return result

    def report(self, *options, status=0):
        return json.loads(
            self.run("--json", "--output", self.output, *options, status=status).stdout
        )

    def ran(self, *options):
        return with_verdict(self.report(*options), True)

    def saved(self):
        """The cells of the last output, after the one that loads the extension."""
        notebook = nbformat.read(self.output, as_version=4)
        nbformat.validate(notebook)
        return notebook.cells[1:]

    def close(self):
        for process in self._started:
            with process:
                process.kill()

"""A real Jupyter server on loopback, and a driver for its notebooks in Chromium."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from shutil import which
from urllib.request import Request, urlopen

import nbformat
import psutil
from playwright.sync_api import expect, sync_playwright

PATIENCE = float(os.environ.get("CANVASDAG_TEST_PATIENCE", 60))
"""Seconds to wait for anything. Only a failing test waits this long."""

_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
_PANEL = "window.jupyterapp.shell.currentWidget"


def eventually(read, expected=True, patience=PATIENCE):
    """Wait until `read()` equals `expected`; a failure shows the last value read."""
    deadline = time.monotonic() + patience
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected, f"{found!r} != {expected!r}"


@contextmanager
def chromium():
    path = which("chromium") or which("chromium-browser")
    assert path, "The browser tests need chromium on PATH."
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


class Server:
    """Serves JupyterLab and Notebook 7 with default limits, and keeps all it writes in `folder`."""

    def __init__(self, folder, browser, env=None):
        self.folder, self.browser = Path(folder), browser
        self.root = self.folder / "notebooks"
        self.root.mkdir(parents=True)
        self._token = secrets.token_hex(16)
        self._numbers = count(1)
        for plugin, values in _SETTINGS.items():
            path = self.folder / "settings" / f"{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        folders = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "JUPYTER_RUNTIME_DIR": "runtime",
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
            "IPYTHONDIR": "ipython",
            "CANVASDAG_CACHE_DIR": "cache",
        }
        scratch = {name: str(self.folder / part) for name, part in folders.items()}
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--ServerApp.root_dir={self.root}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--JupyterNotebookApp.expose_app_in_browser=True",
        ]
        with (self.folder / "server.log").open("w") as log:
            self._process = psutil.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                env={**os.environ, **scratch, "JUPYTER_TOKEN": self._token, **(env or {})},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        try:
            eventually(lambda: self._port() is not None)
        except BaseException:
            self.close()
            raise
        self.url = f"http://127.0.0.1:{self._port()}"

    def _port(self):
        assert self._process.poll() is None, (self.folder / "server.log").read_text()
        listening = (c for c in self._process.net_connections() if c.status == psutil.CONN_LISTEN)
        return next((connection.laddr.port for connection in listening), None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        family = [self._process, *self._process.children(recursive=True)]
        self._process.terminate()
        for process in psutil.wait_procs(family, timeout=15)[1]:
            process.kill()

    def api(self, path, method="GET"):
        headers = {"Authorization": f"token {self._token}"}
        with urlopen(Request(f"{self.url}/api/{path}", headers=headers, method=method)) as reply:
            return json.loads(reply.read() or "null")

    def write(self, cells=(), name=None):
        """Save a notebook of code cells, and return its name."""
        name = name or f"notebook{next(self._numbers)}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(source) for source in cells],
            metadata={"kernelspec": kernel},
        )
        nbformat.write(notebook, self.root / name)
        return name

    def open(self, cells=(), *, name=None, app="lab", size=(1280, 1000), scale=1):
        """A new page on a new notebook of `cells`, or on the file `name`. `app`: lab, notebook."""
        name = name or self.write(cells)
        page = self.browser.new_page(
            viewport={"width": size[0], "height": size[1]}, device_scale_factor=scale
        )
        page.set_default_timeout(PATIENCE * 1000)
        notebook = Notebook(self, page, name)
        route = {"lab": f"lab/workspaces/w{next(self._numbers)}/tree", "notebook": "notebooks"}[app]
        page.goto(f"{self.url}/{route}/{name}?token={self._token}")
        notebook.wait_until_ready()
        return notebook


class Notebook:
    """Drives the current notebook of one page. Cells are numbered from 0."""

    def __init__(self, server, page, name):
        self.server, self.page, self.name = server, page, name
        self.errors = []
        """Uncaught exceptions and console errors, each with its source."""
        page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        page.on("console", self._note_console)

    def _note_console(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text}\n{message.location.get('url', '')}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Close the page and shut down this notebook's kernel."""
        self.page.close()
        for session in self.server.api("sessions"):
            if session["path"] == self.name:
                self.server.api(f"sessions/{session['id']}", "DELETE")

    def panel(self, body, argument=None):
        """Run the body of an async JavaScript function of `panel` and `argument`."""
        function = f"async argument => {{ const panel = {_PANEL}; {body} }}"
        return self.page.evaluate(function, argument)

    def command(self, name, **arguments):
        """Start one of the application's commands, without waiting for its end."""
        self.panel("void window.jupyterapp.commands.execute(...argument)", [name, arguments])

    def wait_until_ready(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
            "?.connectionStatus === 'connected'"
        )
        self.panel("await window.jupyterapp.restored; await panel.context.ready")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
        self.execute("pass")

    def reload(self):
        self.page.reload()
        self.wait_until_ready()

    def restart_kernel(self):
        self.panel("await panel.sessionContext.restartKernel()")
        self.wait_until_ready()

    def interrupt(self):
        self.panel("await panel.sessionContext.session.kernel.interrupt()")

    def execute(self, code, expression="None"):
        """Run code outside any cell, after all queued cells, and return an expression's value."""
        request = {
            "code": code,
            "silent": True,
            "stop_on_error": False,
            "user_expressions": {"value": f"__import__('json').dumps({expression}).encode().hex()"},
        }
        send = "panel.sessionContext.session.kernel.requestExecute(argument).done"
        reply = {"status": "aborted"}
        while reply["status"] == "aborted":  # it was queued behind a cell that failed
            reply = self.panel(f"return (await {send}).content", request)
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        value = reply["user_expressions"]["value"]
        assert value["status"] == "ok", "\n".join(value["traceback"])
        return json.loads(bytes.fromhex(value["data"]["text/plain"].strip("'")))

    def evaluate(self, expression):
        """The value of a Python expression in the kernel, through JSON."""
        return self.execute("", expression)

    def cell(self, index):
        return self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell").nth(index)

    def select(self, index):
        self.panel("panel.content.deselectAll(); panel.content.activeCellIndex = argument", index)

    def edit(self, index, source):
        cell = "panel.content.model.cells.get(argument[0])"
        self.panel(f"{cell}.sharedModel.setSource(argument[1])", [index, source])

    def append(self, source):
        """Add a code cell at the end, and return its number."""
        return self.panel(
            "const model = panel.content.model.sharedModel;"
            "model.addCell({cell_type: 'code', source: argument, metadata: {trusted: true}});"
            "return model.cells.length - 1",
            source,
        )

    def run(self, index, source=None, wait=True):
        """Run a cell, with new `source` if given."""
        if source is not None:
            self.edit(index, source)
        self.select(index)
        self._run("notebook:run-cell", wait)

    def run_all(self, wait=True):
        self._run("notebook:run-all-cells", wait)

    def _run(self, command, wait):
        if wait:
            self.panel("await window.jupyterapp.commands.execute(argument)", command)
        else:
            self.command(command)

    def outputs(self, index):
        """A cell's outputs, as they would be saved."""
        return self.panel("return panel.content.model.cells.get(argument).outputs.toJSON()", index)

    def save(self):
        self.panel("await panel.context.save()")
        return self.server.root / self.name

    def set_theme(self, theme):
        """Switch to "Light" or "Dark". The server remembers it for later pages."""
        name = f"JupyterLab {theme}"
        self.command("apputils:change-theme", theme=name)
        self.page.locator(f'body[data-jp-theme-name="{name}"]').wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

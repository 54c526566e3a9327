"""Runs one tool in this process, which stands for one kernel: its argument names the tool.

Each line of input is a request in JSON, and gets one line of JSON in reply.
"""

import asyncio
import contextlib
import copy
import gc
import hashlib
import json
import os
import re
import resource
import sys
import time

import duckdb  # noqa: F401  (no tool is charged for imports)
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet  # noqa: F401

from tests.benchmarks.measure import back_memory

IMPORTS = "import duckdb, numpy as np, pandas as pd"


def reads(code, cells):
    return sorted(set(re.findall(r"(?<![.'\w])\w+(?!')\b", code)) & cells.keys())


def as_python(name, cells, sql):
    """Tools with no SQL cells call DuckDB from Python."""
    if name not in sql:
        return cells[name]
    tables = "".join(f".register({parent!r}, {parent})" for parent in reads(cells[name], cells))
    return f"duckdb.cursor(){tables}.sql({cells[name]!r}).df()"


class Plain:
    """IPython, with a person who reruns exactly the edited cell's descendants."""

    def __init__(self, _):
        from IPython.core.interactiveshell import InteractiveShell

        self.shell = InteractiveShell.instance()
        self.run(IMPORTS)

    def run(self, source, cell_id=None):
        self.shell.run_cell(source, cell_id=cell_id).raise_error()

    def edit(self, cells, edited, sql):
        outdated = set(edited)
        for name, code in cells.items():
            if name in outdated or outdated.intersection(reads(code, cells)):
                outdated.add(name)
                self.run(f"{name} = {as_python(name, cells, sql)}\n{name}", name)

    async def step(self, cells, edited, leaves, sql):
        self.edit(cells, edited, sql)
        self.run(f"in_hand = [{', '.join(leaves)}]")
        return self.shell.user_ns["in_hand"]


class Canvasdag(Plain):
    def __init__(self, stack):
        super().__init__(stack)
        os.environ["CANVASDAG_CACHE_DIR"] = os.path.abspath("cache")
        self.run("%load_ext canvasdag")

    def edit(self, cells, edited, sql):
        for name in edited:
            self.run(f"%%canvas_node {name}{' --kind sql' * (name in sql)}\n{cells[name]}", name)

    def flush(self):
        sys.modules["canvasdag"].current().flush()


class Hamilton:
    """With a faster hash for frames than its own, which would flatter every other tool."""

    def __init__(self, _):
        from hamilton import ad_hoc_utils, driver
        from hamilton.caching.fingerprinting import hash_value

        def hash_frame(frame, *_, **__):
            hasher = hashlib.sha1(pd.util.hash_pandas_object(frame).to_numpy())
            hasher.update(frame.dtypes.to_json(default_handler=str).encode())
            return hasher.hexdigest()

        hash_value.register(pd.DataFrame, hash_frame)
        self.load, self.builder = ad_hoc_utils.module_from_source, driver.Builder

    async def step(self, cells, edited, leaves, sql):
        functions = [IMPORTS]
        for name, code in cells.items():
            parameters = ", ".join(f"{parent}: pd.DataFrame" for parent in reads(code, cells))
            body = as_python(name, cells, sql)
            functions.append(f"def {name}({parameters}) -> pd.DataFrame:\n    return {body}")
        builder = self.builder().with_modules(self.load("\n".join(functions) + "\n"))
        values = builder.with_cache(path="cache").build().execute(leaves)
        return [values[name] for name in leaves]


class Marimo:
    """The kernel of its editor, with `cache_cells` on. These are private APIs of marimo 0.26."""

    def __init__(self, stack):
        from marimo._ast import app_config
        from marimo._config import manager
        from marimo._messaging import types
        from marimo._runtime import commands, kernel_lifecycle
        from marimo._session import model

        notebook = os.path.abspath("notebook.py")
        with open(notebook, "w") as file:
            file.write("import marimo\napp = marimo.App()\n")
        settings = manager.get_default_config_manager(current_path=notebook).get_config()
        settings = copy.deepcopy(settings)
        settings.runtime.cache_cells = True
        metadata = commands.AppMetadata(
            filename=notebook, app_config=app_config._AppConfig(), cli_args={}, query_params={}
        )
        silent = types.KernelStreams(
            stream=types.NoopStream(), stdin=None, stdout=None, stderr=None
        )
        arguments = kernel_lifecycle.KernelArgs(
            mode=model.SessionMode.EDIT,
            user_config=settings,
            app_metadata=metadata,
            streams=silent,
            configs={},
            debugger=None,
            virtual_file_storage="in_memory",
            control_queue=asyncio.Queue(),
            set_ui_element_queue=asyncio.Queue(),
        )
        self.kernel = stack.enter_context(kernel_lifecycle.kernel_session(arguments))[0]
        self.command, self.first = commands.ExecuteCellCommand, {"imports": IMPORTS}

    async def step(self, cells, edited, leaves, sql):
        sources = self.first | {name: f"{name} = {as_python(name, cells, sql)}" for name in edited}
        self.first = {}
        await self.kernel.run([self.command(cell_id=id_, code=c) for id_, c in sources.items()])
        return [self.kernel.globals[name] for name in leaves]


TOOLS = {tool.__name__.lower(): tool for tool in (Plain, Marimo, Hamilton, Canvasdag)}


async def serve(name):
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with contextlib.ExitStack() as stack:
        tool = TOOLS[name](stack)
        back_memory()
        gc.collect()  # or the collection that imports have made due lands in some step
        for request in map(json.loads, sys.__stdin__):
            started, frames = time.perf_counter(), []
            if request:
                frames = await tool.step(**request)
            elif hasattr(tool, "flush"):
                tool.flush()
            seconds = time.perf_counter() - started
            sums = [[len(f), float(f.select_dtypes("number").sum().sum())] for f in frames]
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
            replies.write(json.dumps({"seconds": seconds, "answer": sums, "peak": peak}) + "\n")


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))

import sys
import textwrap

import pytest


@pytest.fixture
def cell(canvas):
    """Runs code as a plain cell would, in the canvas's namespace."""
    namespace = canvas.engine.board.host.namespace

    def run(code="", **values):
        namespace.update(values)
        exec(textwrap.dedent(code), namespace)
        return namespace

    run("import os, time, numpy as np, pandas as pd\nfrom pathlib import Path")
    return run


@pytest.fixture
def local_modules(tmp_path, monkeypatch):
    """Modules in the working folder can be imported, and are forgotten afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]

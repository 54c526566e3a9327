"""Save fresh outputs in the example notebooks: `python notebooks/regenerate.py [NOTEBOOK ...]`.

nbval ignores updates to a display, so each cell keeps what it showed when it ended.
"""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"


class FirstShown(NotebookClient):
    def process_message(self, msg, cell, cell_index):
        if msg["msg_type"] == "update_display_data":
            return None
        # A saved widget has no kernel behind it, and would open as an error.
        msg["content"].get("data", {}).pop(WIDGET, None)
        return super().process_message(msg, cell, cell_index)


def regenerate(path):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        client = FirstShown(notebook, record_timing=False, store_widget_state=False)
        client.execute(cwd=folder, env={**os.environ, "CANVASDAG_CACHE_DIR": cache})
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.ipynb")):
        regenerate(chosen)

"""Reads the notebook, and checks where a result is to be written."""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from canvasdag.errors import CanvasError

NotebookNode = Any
"""nbformat's, for a notebook or a cell. It has no typed attributes."""


def load(path: Path) -> dict[str, Any]:
    """The notebook as JSON: enough to start its kernel while nbformat is being imported."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise CanvasError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise CanvasError(f"{path} is not a notebook, as it is not JSON: {error}.") from None
    if not isinstance(content, dict) or "nbformat" not in content:
        raise CanvasError(f"{path} is JSON, but not a notebook.")
    return content


def kernel_name(content: dict[str, Any]) -> str:
    match content:
        case {"metadata": {"kernelspec": {"name": str(name)}}} if name:
            return name
    return "python3"


def parse(content: dict[str, Any], path: Path) -> NotebookNode:
    """The notebook in the current format, with none of its old outputs.

    Like Jupyter, it accepts departures from the schema that do not affect what runs.
    """
    nbformat = _nbformat()
    try:
        for key in ("nbformat", "nbformat_minor"):
            if type(version := content.get(key, 0)) is not int:
                raise ValueError(f"`{key}` is {json.dumps(version)}, not a whole number")
        for number, cell in enumerate(content.get("cells", ()), 1):
            _check_cell(cell, number)
        with warnings.catch_warnings(action="ignore"):  # about cell ids, which it then repairs
            notebook = nbformat.convert(nbformat.reader.reads(json.dumps(content)), 4)
            _, notebook = nbformat.validator.normalize(nbformat.v4.upgrade(notebook))
        notebook.metadata.pop("widgets", None)
    except Exception as error:  # nbformat meets a wrong shape with whatever error comes first
        cause = str(error).partition("\n")[0][:200]
        raise CanvasError(f"{path} is not a valid notebook: {cause}") from None
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            cell.metadata.pop("execution", None)
    return notebook


def _check_cell(cell: object, number: int) -> None:
    match cell:
        case {"cell_type": "code" | "markdown" | "raw", "source": str() | list(), "metadata": {}}:
            return
        case {"cell_type": "code" | "markdown" | "raw"}:
            raise ValueError(f"cell {number} lacks its `source` or its `metadata`")
    raise ValueError(f"the `cell_type` of cell {number} is not code, markdown or raw")


def code_cell(source: str, *tags: str) -> NotebookNode:
    return _nbformat().v4.new_code_cell(source, metadata={"tags": list(tags)})


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def runnable(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells that nbclient executes."""
    code = (cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip())
    return [cell for cell in code if not has_tag(cell, "skip-execution")]


def numbers(notebook: NotebookNode) -> dict[str, int]:
    """For each cell's id, its place as a reader counts it, text cells included."""
    return {cell.id: number for number, cell in enumerate(notebook.cells, 1)}


def check_output(output: Path | None, source: Path) -> None:
    """Refuse before the work what could not be saved after it."""
    if output is None:
        return
    if output.exists() and output.samefile(source):
        raise CanvasError(f"--output {output} is the notebook itself, which is never changed.")
    if output.is_dir():
        raise CanvasError(f"--output {output} is a folder. Give a file's name.")
    if not output.parent.is_dir():
        raise CanvasError(f"--output {output}: there is no folder {output.parent}.")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise CanvasError(f"--output {output} cannot be written.")


def save(notebook: NotebookNode, output: Path) -> None:
    output.write_text(_nbformat().v4.writes(notebook) + "\n", "utf-8")


def _nbformat() -> Any:
    # jsonschema would spend most of a second on a grammar for IRIs, which notebooks do not use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    import nbformat

    return nbformat

"""Describes a node's parents for a language model."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from canvasdag.engine.events import State

if TYPE_CHECKING:
    from canvasdag.engine.canvas import Canvas


def describe_parents(canvas: "Canvas", name: str, sample_rows: int) -> list[dict[str, Any]]:
    described = []
    for parent in canvas.view(name).parents:
        status, view = canvas.status(parent), canvas.view(parent)
        head = canvas.head(parent, sample_rows) if status is State.SUCCESS else None
        table = None
        if isinstance(head, pd.DataFrame):
            table = {
                "columns": [str(label) for label in head.columns],
                "dtypes": {str(label): str(dtype) for label, dtype in head.dtypes.items()},
                "rows": view.rows,
                "sample_data": json.loads(head.to_json(orient="records", date_format="iso")),
            }
        described.append({"id": parent, "description": view.description, "dataframe": table})
    return described

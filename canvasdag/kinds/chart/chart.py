"""The value of a chart node."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from canvasdag.kinds.chart.picture import bundle, draw
from canvasdag.kinds.chart.vocabulary import Json

# JupyterLab draws version 5, and a notebook with a version 6 output fails validation.
MIME_TYPE = "application/vnd.vegalite.v5+json"


@dataclass(frozen=True, repr=False)
class Chart:
    """A Vega-Lite chart that holds its own data."""

    json: str
    summary: str

    @property
    def spec(self) -> Json:
        """A fresh copy of the Vega-Lite specification."""
        spec: Json = json.loads(self.json)
        return spec

    @cached_property
    def png(self) -> bytes:
        return draw(self.json, "png")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png, .svg, .pdf, .html or .json file. None of them needs a network."""
        target = Path(path).expanduser()
        target.write_bytes(draw(self.json, target.suffix.lower().removeprefix(".")))

    def __repr__(self) -> str:
        return f"<Chart: {self.summary}>"

    def __reduce__(self) -> tuple[type["Chart"], tuple[str, str]]:
        return Chart, (self.json, self.summary)  # the picture varies with the machine's fonts

    def _repr_mimebundle_(
        self, include: object = None, exclude: object = None
    ) -> tuple[Json, Json]:
        return bundle(self.png, {MIME_TYPE: self.spec, "text/plain": repr(self)})

"""Draws a specification with vl-convert, which is given no way to fetch anything."""

import vl_convert

from canvasdag.errors import BodyError

SCALE = 2
"""Pixels per point, so that the picture is sharp on dense screens."""
_VERSION = "5.21"


def draw(spec: str, form: str) -> bytes:
    """The chart as the contents of a file with this extension."""
    try:
        match form:
            case "png":
                return vl_convert.vegalite_to_png(spec, _VERSION, SCALE, allowed_base_urls=[])
            case "svg":
                return vl_convert.vegalite_to_svg(spec, _VERSION, allowed_base_urls=[]).encode()
            case "pdf":
                return vl_convert.vegalite_to_pdf(spec, _VERSION, allowed_base_urls=[])
            case "html":
                return vl_convert.vegalite_to_html(spec, _VERSION, bundle=True).encode()
            case "json":
                return spec.encode()
    except ValueError as error:
        raise BodyError(f"Vega-Lite cannot draw this chart: {error}") from None
    raise ValueError("A chart's file name must end in .png, .svg, .pdf, .html or .json.")

"""Draws a specification with vl-convert, which is given no way to fetch anything."""

import struct
import zlib
from importlib.metadata import version

import vl_convert

from canvasdag.errors import BodyError

SCALE = 2
"""Pixels per point, so that the picture is sharp on dense screens."""
_VERSION = "5.21"
RENDERER = f"vl-convert {version('vl-convert-python')}"


def draw(spec: str, form: str) -> bytes:
    """The chart as the contents of a file with this extension."""
    try:
        match form:
            case "png":
                return _repack(
                    vl_convert.vegalite_to_png(spec, _VERSION, SCALE, allowed_base_urls=[])
                )
            case "svg":
                return vl_convert.vegalite_to_svg(spec, _VERSION, allowed_base_urls=[]).encode()
            case "pdf":
                return vl_convert.vegalite_to_pdf(spec, _VERSION, allowed_base_urls=[])
            case "html":
                return vl_convert.vegalite_to_html(spec, _VERSION, bundle=True).encode()
            case "json":
                return spec.encode()
    except ValueError as error:
        raise BodyError(f"Vega-Lite cannot draw this chart: {_cause(error)}") from None
    raise ValueError("A chart's file name must end in .png, .svg, .pdf, .html or .json.")


def _cause(error: ValueError) -> str:
    """The message without its heading and its JavaScript stack."""
    lines = str(error).splitlines()
    return " ".join(line for line in lines[1:] or lines if not line.lstrip().startswith("at "))


def _repack(png: bytes) -> bytes:
    """Compress the pixels properly: as drawn, they take three times the room in a notebook."""
    position, pixels, chunks = 8, b"", []
    while position < len(png):
        length, kind = struct.unpack_from(">I4s", png, position)
        if kind == b"IDAT":
            pixels += png[position + 8 : position + 8 + length]
        else:
            chunks.append(png[position : position + 12 + length])
        position += 12 + length
    body = b"IDAT" + zlib.compress(zlib.decompress(pixels), 4)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return b"".join([png[:8], *chunks[:-1], chunk, chunks[-1]])

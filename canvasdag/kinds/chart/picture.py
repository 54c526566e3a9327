"""Draws a specification with vl-convert, which is given no way to fetch anything."""

import base64
import struct
import zlib

import vl_convert

from canvasdag.errors import BodyError
from canvasdag.kinds.chart.vocabulary import Json

_SCALE = 2
"""Pixels per point, so that the picture is sharp on dense screens."""
_VERSION = "5.21"
_PLACEHOLDER = '{"specification":"goes here"}'


def draw(spec: str, form: str) -> bytes:
    """The chart as the contents of a file with this extension."""
    try:
        match form:
            case "png":
                return _repack(
                    vl_convert.vegalite_to_png(spec, _VERSION, _SCALE, allowed_base_urls=[])
                )
            case "svg":
                return vl_convert.vegalite_to_svg(spec, _VERSION, allowed_base_urls=[]).encode()
            case "pdf":
                return vl_convert.vegalite_to_pdf(spec, _VERSION, allowed_base_urls=[])
            case "html":
                # vl-convert would let a "</script>" in the data end the script.
                page = vl_convert.vegalite_to_html(_PLACEHOLDER, _VERSION, bundle=True)
                return page.replace(_PLACEHOLDER, spec.replace("<", "\\u003c")).encode()
            case "json":
                return spec.encode()
    except ValueError as error:
        raise _refusal(error) from None
    raise ValueError("A chart's file name must end in .png, .svg, .pdf, .html or .json.")


def compile_and_draw(spec: str) -> tuple[Json, bytes]:
    """A specification in the newest Vega-Lite, as Vega and as a PNG."""
    try:
        vega = vl_convert.vegalite_to_vega(spec)
        return vega, _repack(vl_convert.vega_to_png(vega, _SCALE, allowed_base_urls=[]))
    except ValueError as error:
        raise _refusal(error) from None


def bundle(png: bytes, others: Json) -> tuple[Json, Json]:
    """The data and metadata of an output that has this picture beside other forms."""
    width, height = struct.unpack_from(">II", png, 16)
    size = {"width": width // _SCALE, "height": height // _SCALE}
    return {**others, "image/png": base64.b64encode(png).decode()}, {"image/png": size}


def _refusal(error: ValueError) -> BodyError:
    """Leaves out the message's heading and its JavaScript stack."""
    lines = str(error).splitlines()
    cause = " ".join(line for line in lines[1:] or lines if not line.lstrip().startswith("at "))
    return BodyError(f"Vega-Lite cannot draw this chart: {cause}")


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

"""`canvasdag cache`."""

from pathlib import Path

from canvasdag.engine.canvas import Canvas
from canvasdag.errors import CacheError
from canvasdag.store import parse_size


def cache(action: str, folder: Path | None, limit: str | None) -> int:
    if folder is not None and not folder.expanduser().is_dir():
        raise CacheError(f"There is no folder {folder}.")
    with Canvas(folder) as canvas:
        if limit is not None:
            canvas.cache_limit = parse_size(limit)
        print(canvas.engine.shop.store.tend(action))
    return 0

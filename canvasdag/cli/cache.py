"""`canvasdag cache`."""

from pathlib import Path

from canvasdag.engine.canvas import Canvas
from canvasdag.errors import CacheError
from canvasdag.store import format_size, parse_size


def cache(action: str, folder: Path | None, limit: str | None) -> int:
    if folder is not None and not folder.expanduser().is_dir():
        raise CacheError(f"There is no folder {folder}.")
    with Canvas(folder) as canvas:
        if limit is not None:
            canvas.cache_limit = parse_size(limit)
        store = canvas.engine.shop.store
        if action != "info":
            print(f"Freed {format_size(store.prune() if action == 'prune' else store.clear())}")
        print(store.info())
    return 0

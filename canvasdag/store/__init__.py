"""The cache: traces in SQLite, values as files, locks between kernels and eviction."""

from canvasdag.store.claims import Claim
from canvasdag.store.sizes import format_size, parse_size
from canvasdag.store.store import CacheInfo, MissingValueError, Store
from canvasdag.store.trace import Output, Product, Trace

__all__ = [
    "CacheInfo",
    "Claim",
    "MissingValueError",
    "Output",
    "Product",
    "Store",
    "Trace",
    "format_size",
    "parse_size",
]

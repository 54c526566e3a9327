"""The cache: traces in SQLite, values as files, locks between kernels and eviction."""

from canvasdag.store.claims import Claim
from canvasdag.store.sizes import format_size, parse_size
from canvasdag.store.store import CacheInfo, Store
from canvasdag.store.trace import Deferred, MissingValueError, Output, Product, Trace

__all__ = [
    "CacheInfo",
    "Claim",
    "Deferred",
    "MissingValueError",
    "Output",
    "Product",
    "Store",
    "Trace",
    "format_size",
    "parse_size",
]

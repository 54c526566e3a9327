"""Digest, isolate, write and read the values that nodes hold."""

from canvasdag.values.findings import Findings, Fingerprint, UndigestableError, UnstorableError
from canvasdag.values.simple import (
    SqlTable,
    describe,
    digest,
    fingerprint,
    intact,
    is_one_shot,
    isolate,
    present,
    project,
    read_head,
    read_value,
    shares_memory,
    size_of,
    write_value,
)

__all__ = [
    "Findings",
    "Fingerprint",
    "SqlTable",
    "UndigestableError",
    "UnstorableError",
    "describe",
    "digest",
    "fingerprint",
    "intact",
    "is_one_shot",
    "isolate",
    "present",
    "project",
    "read_head",
    "read_value",
    "shares_memory",
    "size_of",
    "write_value",
]

"""Digest, isolate, write and read the values that nodes hold."""

from canvasdag.values.digests import digest, fingerprint
from canvasdag.values.files import read_head, read_value, write_value
from canvasdag.values.findings import Findings, Fingerprint, UndigestableError, UnstorableError
from canvasdag.values.isolation import intact, isolate, lend, shares_memory
from canvasdag.values.shapes import (
    describe,
    head_of,
    is_one_shot,
    is_polars,
    present,
    project,
    size_of,
)
from canvasdag.values.sqltable import SqlTable

__all__ = [
    "Findings",
    "Fingerprint",
    "SqlTable",
    "UndigestableError",
    "UnstorableError",
    "describe",
    "digest",
    "fingerprint",
    "head_of",
    "intact",
    "is_one_shot",
    "is_polars",
    "isolate",
    "lend",
    "present",
    "project",
    "read_head",
    "read_value",
    "shares_memory",
    "size_of",
    "write_value",
]

"""Digest, isolate, write and read the values that nodes hold."""

from canvasdag.values.digests import digest, fingerprint
from canvasdag.values.files import read_head, read_value, write_value
from canvasdag.values.findings import Findings, Fingerprint, UndigestableError, UnstorableError
from canvasdag.values.isolation import intact, isolate, shares_memory
from canvasdag.values.shapes import describe, is_one_shot, present, project, size_of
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

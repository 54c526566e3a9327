"""Reads files as people save them, where DuckDB's defaults would misread or refuse them."""

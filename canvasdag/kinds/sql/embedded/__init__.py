"""Queries on the embedded DuckDB, over nodes, variables and files."""

"""SQL nodes: queries on embedded DuckDB, or on the database that --conn names."""

from canvasdag.kinds.sql.program import SqlProgram

__all__ = ["SqlProgram"]

"""What each of DuckDB's table functions reads."""

import re

PURE = {
    *("range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree"),
    *("summary", "test_all_types", "test_vector_types", "icu_calendar_names", "duckdb_keywords"),
}
"""They read only their arguments."""

FILE_READERS = re.compile(
    r"glob|sniff_csv|parquet_\w+|read_(csv|json|ndjson|parquet|single)(_\w+)?|read_(text|blob|duckdb)"
)
"""They read the files that their first argument names."""

STATE_CHANGERS = re.compile(
    r"(enable|disable|truncate|add|remove|create|destroy|register|deregister)_\w+"
    r"|(force_)?checkpoint|\w+_execute\w*|\w+_attach|dbgen|dsdgen"
)
"""They change the database that all nodes share, or run statements that cannot be checked."""

"""--partition-by: one run of the body for each key, each with a trace of its own."""

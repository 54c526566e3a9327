"""--remote: the same programs, run on Dask."""

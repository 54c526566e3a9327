"""Values as Parquet and pickle files."""

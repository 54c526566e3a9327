"""Queries on the database that --conn names."""

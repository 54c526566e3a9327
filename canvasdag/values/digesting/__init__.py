"""Exact digests that are equal in every process."""

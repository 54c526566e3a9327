"""Magics, cell outputs and the link between nodes and the notebook's variables."""

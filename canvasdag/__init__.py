"""SQL, Python and chart nodes for Jupyter that rerun only what a change affects."""

"""What a node reads: variables, helpers, modules, files and the environment."""

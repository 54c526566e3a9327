"""Python nodes."""

from canvasdag.kinds.python.program import PythonProgram

__all__ = ["PythonProgram"]

"""Declarations and the DAG. Standard library only."""

from canvasdag.graph.dag import Dag
from canvasdag.graph.declaration import KINDS, Declaration

__all__ = ["KINDS", "Dag", "Declaration"]

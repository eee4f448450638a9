"""This package reads and writes ThoughtDAG's canvas file, `*.thoughtdag.json`."""

from .reader import read_canvas
from .writer import write_canvas

__all__ = ["read_canvas", "write_canvas"]

"""This package reads and writes ThoughtDAG's canvas file, `*.thoughtdag.json`."""

from .reader import parse_canvas, read_canvas
from .writer import write_canvas

__all__ = ["parse_canvas", "read_canvas", "write_canvas"]

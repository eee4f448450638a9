"""This package writes a canvas, a part of one or a request in the formats that other programs read."""

from .formats import (
    OF_ALL_NODES,
    OF_ONE_NODE,
    SHARED,
    SUFFIXES,
    Export,
    Format,
    Masking,
    export,
    file_name,
    file_stem,
)
from .markdown import canvas_markdown, canvas_mermaid, request_markdown

__all__ = [
    "OF_ALL_NODES",
    "OF_ONE_NODE",
    "SHARED",
    "SUFFIXES",
    "Export",
    "Format",
    "Masking",
    "canvas_markdown",
    "canvas_mermaid",
    "export",
    "file_name",
    "file_stem",
    "request_markdown",
]

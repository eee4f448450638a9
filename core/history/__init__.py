"""These modules index and query what agents and canvases said, read and changed."""

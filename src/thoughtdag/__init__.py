"""A terminal workspace in which a conversation is a graph and the wires are the context."""

__version__ = "0.2.0"

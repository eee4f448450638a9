"""The condense review page."""

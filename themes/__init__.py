"""This package holds the colour palettes."""

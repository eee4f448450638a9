"""This package converts between other programs' formats and the core's types."""

"""This package is the terminal workspace, which is built on Textual."""

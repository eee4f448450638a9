"""This package tells coding agents about the history, in files that belong to the user."""

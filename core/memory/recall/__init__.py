"""Recall chooses what memory adds to a question."""

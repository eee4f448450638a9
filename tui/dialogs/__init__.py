"""Each dialog asks the user one thing, on top of a page."""

"""These are the commands of the canvas page, with one module for each group."""

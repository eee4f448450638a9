"""Each module here is one `Backend`, and has a line in the catalogue."""

"""The reader, which takes the graph's place on the canvas page."""

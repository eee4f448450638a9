"""The reader shows a document in the graph's place on the canvas page."""

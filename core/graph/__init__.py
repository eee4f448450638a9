"""These modules define nodes, wires and edits, and all that is computed from them."""

"""These modules lay a canvas out as rows, and need no screen to do so."""

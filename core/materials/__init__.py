"""These modules handle documents on a canvas: their pages, snapshots and questions."""

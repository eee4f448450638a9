"""These modules lay a canvas out as rows, with no screen in sight."""

"""These commands work on every screen, so they stand above the screens."""

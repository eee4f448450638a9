"""These modules keep canvases, undo history and receipts in SQLite, and settings in TOML."""

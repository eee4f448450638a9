"""These modules write backups, restore them, and save what they can of a damaged file."""

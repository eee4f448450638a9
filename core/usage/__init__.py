"""These modules count what was spent, and hold the daily budget."""

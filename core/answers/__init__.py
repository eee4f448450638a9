"""These modules ask a model for one answer, a replay of many, or a digest."""

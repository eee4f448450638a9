"""These are the checks behind `doctor`. They change and create nothing."""

"""These modules hold what every other package needs: errors, paths, files, locks and SQLite."""

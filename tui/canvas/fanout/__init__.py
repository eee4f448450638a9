"""This package asks several roles or models at once, and shows their answers side by side."""

"""This benchmark measures how well each repair restores a polluted conversation."""
